from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [migrations.swappable_dependency(settings.AUTH_USER_MODEL)]

    operations = [
        migrations.CreateModel("Customer", [
            ("id", models.AutoField(primary_key=True)),
            ("user", models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE)),
            ("city", models.CharField(max_length=20)),
            ("fax", models.CharField(max_length=20, null=True)),
        ]),
        migrations.CreateModel("Tag", [("id", models.AutoField(primary_key=True))]),
        migrations.CreateModel("Product", [
            ("id", models.AutoField(primary_key=True)),
            ("name", models.CharField(max_length=40)),
            ("price", models.IntegerField()),
        ]),
        migrations.CreateModel("Purchase", [
            ("id", models.AutoField(primary_key=True)),
            ("customer", models.ForeignKey("Customer", models.CASCADE)),
            ("product", models.ForeignKey("Product", models.PROTECT)),
        ]),
        migrations.CreateModel("Coupon", [("id", models.AutoField(primary_key=True))]),
    ]
