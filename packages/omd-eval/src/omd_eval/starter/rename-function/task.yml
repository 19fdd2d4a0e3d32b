prompt: >-
  Rename the function calc to order_total everywhere in the shop package. Leave no alias behind,
  and change nothing else.
limits: {seconds: 300, steps: 30}
assertions:
  - command: {run: '"$PYTHON" check.py', output: ^checked$}
fixture:
  shop/__init__.py: |
    from .pricing import calc

    __all__ = ["calc"]
  shop/pricing.py: |
    def calc(prices):
        return sum(prices)


    def calc_tax(prices):
        return calc(prices) // 5
  shop/receipt.py: |
    from . import pricing


    def line(prices, field="calc"):
        """field names a function of the pricing module."""
        return f"{getattr(pricing, field)(prices)} EUR"
checks:
  check.py: |
    import shop
    from shop import pricing, receipt

    assert shop.order_total([4, 6]) == 10 and shop.__all__ == ["order_total"]
    assert pricing.calc_tax([4, 6]) == 2 and receipt.line([4, 6]) == "10 EUR"
    assert not hasattr(shop, "calc") and not hasattr(pricing, "calc")
    print("checked")
solution:
  shop/__init__.py: |
    from .pricing import order_total

    __all__ = ["order_total"]
  shop/pricing.py: |
    def order_total(prices):
        return sum(prices)


    def calc_tax(prices):
        return order_total(prices) // 5
  shop/receipt.py: |
    from . import pricing


    def line(prices, field="order_total"):
        """field names a function of the pricing module."""
        return f"{getattr(pricing, field)(prices)} EUR"
