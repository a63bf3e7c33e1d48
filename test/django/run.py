"""Usage: run.py STEP...

Runs the steps below in order. `report` and `report@INSTANT` each print a line of JSON.
"""
import json
import sys

import django
from django.apps import apps
from django.core.management import call_command
from django.db import connection, transaction
from django.db.models import F


def forwards():
    call_command("migrate", verbosity=0)


def backwards():
    for app in ["shop", "admin", "auth", "contenttypes", "sessions"]:
        call_command("migrate", app, "zero", verbosity=0)


def objects(model):
    return apps.get_model(model).objects


def last_week():
    clerks = objects("auth.Group").create(name="clerks")
    clerks.permissions.add(objects("auth.Permission").get(codename="change_order"))
    kettle, teapot = objects("shop.Product").order_by("title")
    kettle.tags.create(label="steel")
    teapot.details = {"colour": "red"}
    teapot.save()
    for name, city, products in [("ann", "Oslo", [kettle, teapot]), ("bob", "Bern", [teapot]), ("cy", "Oslo", [])]:
        customer = objects("shop.Customer").create(user=objects("auth.User").create(username=name), city=city)
        for product in products:
            customer.order_set.create(product=product, quantity=2)
    clerks.user_set.add(objects("auth.User").get(username="ann"))


def this_week():
    objects("auth.User").get(username="bob").delete()
    objects("auth.Group").get().permissions.clear()
    objects("shop.Customer").update(city="Rome")
    objects("shop.Product").filter(title="teapot").update(price=F("price") * 3, details={})
    kettle = objects("shop.Product").get(title="kettle")
    kettle.tags.set([objects("shop.Tag").create(label="sale")])
    objects("shop.Customer").get(user__username="cy").order_set.create(product=kettle)


def report(instant=None):
    from shop.reports import answers

    # Under transaction pooling, only a transaction has a server connection to itself.
    with transaction.atomic():
        if instant:
            connection.cursor().execute("SELECT cdc_set_as_of(%s, is_local => true)", [instant])
        print(json.dumps(answers(), default=str, sort_keys=True))


if __name__ == "__main__":
    django.setup()
    steps = {step.__name__: step for step in [forwards, backwards, last_week, this_week, report]}
    for argument in sys.argv[1:]:
        name, *arguments = argument.split("@")
        steps[name](*arguments)
