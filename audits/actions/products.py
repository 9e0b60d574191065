from django.db.models import QuerySet

from audits.models import Product
from governance.prepared import prepared


@prepared
def _products(*, slug: str) -> QuerySet[Product]:
    return Product.objects.filter(slug=slug)


def product_named(name: str) -> Product:
    """Other actions call this inside their own transaction, before they log."""
    slug = Product.slug_for(name)
    return (
        next(iter(_products(slug=slug)), None) or Product.objects.get_or_create(slug=slug, defaults={"name": name})[0]
    )
