from django.db import migrations


def add_products(apps, schema_editor):
    for name, price in [("kettle", 30), ("teapot", 12)]:
        apps.get_model("shop", "Product").objects.create(name=name, price=price)


class Migration(migrations.Migration):
    dependencies = [("shop", "0001_initial")]

    operations = [migrations.RunPython(add_products, migrations.RunPython.noop)]
