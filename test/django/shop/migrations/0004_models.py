from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("shop", "0003_fields")]

    operations = [
        migrations.AlterField("Purchase", "id", models.BigAutoField(primary_key=True)),
        migrations.RenameModel("Purchase", "Order"),
        migrations.DeleteModel("Coupon"),
        # The tags get another primary key.
        migrations.RemoveField("Tag", "id"),
        migrations.AddField("Tag", "label", models.CharField(max_length=20, primary_key=True)),
        migrations.AddField("Product", "tags", models.ManyToManyField("Tag")),
    ]
