"""The application's queries, which know nothing of pg_cdc."""
from django.contrib.auth.models import User
from django.db.models import Count, Exists, F, OuterRef, Subquery, Sum, Window
from django.db.models.functions import Rank

from shop.models import Customer, Order, Product


def answers():
    orders = Order.objects.filter(customer=OuterRef("pk"))
    products = Product.objects.order_by("title")
    customers = Customer.objects.order_by("user__username")
    return {
        "revenue": Order.objects.aggregate(total=Sum(F("quantity") * F("product__price"))),
        "cities": list(Order.objects.values_list("customer__city").annotate(Count("id")).order_by("customer__city")),
        "orders": [(o.customer.user.username, o.product.title, o.quantity)
                   for o in Order.objects.select_related("customer__user", "product").order_by("id")],
        "idle": list(customers.filter(~Exists(orders)).values_list("user__username", flat=True)),
        "latest": list(customers.values_list(Subquery(orders.order_by("-id").values("product__title")[:1]))),
        "tags": {p.title: sorted(t.label for t in p.tags.all()) for p in products.prefetch_related("tags")},
        "ranks": list(products.annotate(rank=Window(Rank(), order_by=F("price").desc())).values_list("title", "rank")),
        "red": products.filter(details__colour="red").count(),
        "rights": {u.username: sorted(u.get_all_permissions()) for u in User.objects.all()},
    }
