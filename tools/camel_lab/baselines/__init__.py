"""The rivals that cameld is measured against, each written from its published description."""
