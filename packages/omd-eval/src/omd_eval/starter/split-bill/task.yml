prompt: >-
  split() in bill.py loses cents. Make the shares add up to the total exactly and differ by at
  most one cent, with larger shares first. Fewer than one person should raise ValueError.
limits: {seconds: 300, steps: 30}
assertions:
  - command: {run: '"$PYTHON" check.py', output: ^checked$}
fixture:
  bill.py: |
    def split(total, people):
        """Shares of a total such as "10.00", as strings with two decimals."""
        return [f"{float(total) / people:.2f}"] * people
checks:
  check.py: |
    from unittest import TestCase

    from bill import split

    assert split("10.00", 3) == ["3.34", "3.33", "3.33"]
    assert split("0.29", 1) == ["0.29"] and split("0.02", 3) == ["0.01", "0.01", "0.00"]
    assert split("19.99", 2) == ["10.00", "9.99"]
    for people in (0, -1):
        TestCase().assertRaises(ValueError, split, "1.00", people)
    print("checked")
solution:
  bill.py: |
    from decimal import Decimal


    def split(total, people):
        """Shares of a total such as "10.00", as strings with two decimals."""
        if people < 1:
            raise ValueError("there must be at least one person")
        share, extra = divmod(int(Decimal(total) * 100), people)
        return [f"{Decimal(share + (n < extra)) / 100:.2f}" for n in range(people)]
