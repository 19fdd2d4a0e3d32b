prompt: >-
  Items added to one shopping cart turn up in other carts. Fix it. A cart must not change a list
  that its caller passed in either.
limits: {seconds: 300, steps: 30}
assertions:
  - command: {run: '"$PYTHON" check.py', output: ^checked$}
fixture:
  cart.py: |
    class Cart:
        def __init__(self, items=[]):
            self.items = items

        def add(self, item):
            self.items.append(item)
checks:
  check.py: |
    from cart import Cart

    Cart().add("tea")
    assert Cart().items == []
    mine = ["jam"]
    cart = Cart(mine)
    cart.add("tea")
    assert (mine, cart.items) == (["jam"], ["jam", "tea"])
    print("checked")
solution:
  cart.py: |
    class Cart:
        def __init__(self, items=()):
            self.items = list(items)

        def add(self, item):
            self.items.append(item)
