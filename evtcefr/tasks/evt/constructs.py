"""The labels of EVT: five constructs, and one for an item that measures none of them."""

LABELS = ("ATTAINMENT_VALUE", "COST", "EXPECTANCY", "INTRINSIC_VALUE", "OTHER", "UTILITY_VALUE")
NO_CONSTRUCT = "OTHER"
CONSTRUCTS = tuple(label for label in LABELS if label != NO_CONSTRUCT)
