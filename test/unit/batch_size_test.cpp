#include "core/batch_size.hpp"

#include <gtest/gtest.h>

namespace cdc {
namespace {

// Works through a backlog in which a batch costs `fixed` microseconds, and each change `each`. Returns the last time.
std::int64_t settle(BatchSize& size, std::int64_t fixed, std::int64_t each) {
    std::int64_t elapsed = 0;
    for (int batch = 0; batch < 40; ++batch) {
        elapsed = fixed + each * size.changes();
        size.learn(size.changes(), elapsed);
    }
    return elapsed;
}

TEST(BatchSize, SettlesAtTheTarget) {
    BatchSize size;
    EXPECT_NEAR(settle(size, 1000, 3), BatchSize::target_microseconds, 1000);
    EXPECT_NEAR(settle(size, 1000, 30), BatchSize::target_microseconds, 1000);
}

TEST(BatchSize, SpendsAtMostHalfItsTimeOnTheCostOfABatch) {
    BatchSize size;
    EXPECT_GE(settle(size, 2000000, 10), 4000000);
}

TEST(BatchSize, NoticesThatABatchHasBecomeCostly) {
    BatchSize size;
    settle(size, 1000, 10);
    settle(size, 400000, 10);
    EXPECT_GE(settle(size, 400000, 10), 800000);
}

TEST(BatchSize, LearnsNothingFromAQuickBatchThatWasNotFull) {
    BatchSize size;
    settle(size, 1000, 3);
    const std::int64_t before = size.changes();
    size.learn(1, 1000);
    EXPECT_EQ(size.changes(), before);
}

TEST(BatchSize, StaysWithinItsBounds) {
    BatchSize size;
    size.learn(10000000, 1);
    EXPECT_EQ(size.changes(), 16 * BatchSize::smallest);
    settle(size, 0, 0);
    EXPECT_EQ(size.changes(), BatchSize::largest);
}

} // namespace
} // namespace cdc
