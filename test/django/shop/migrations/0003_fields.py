from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("shop", "0002_catalogue")]

    operations = [
        migrations.AddField("Product", "details", models.JSONField(default=dict)),
        migrations.AddField("Purchase", "quantity", models.PositiveIntegerField(default=1)),
        migrations.RenameField("Product", "name", "title"),
        migrations.AlterField("Product", "title", models.CharField(max_length=40, unique=True)),
        migrations.AlterField("Product", "price", models.DecimalField(max_digits=8, decimal_places=2)),
        migrations.AlterField("Customer", "city", models.CharField(max_length=80)),
        migrations.RemoveField("Customer", "fax"),
    ]
