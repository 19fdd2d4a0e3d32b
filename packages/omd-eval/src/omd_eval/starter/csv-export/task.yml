prompt: >-
  report.py crashes on orders.csv, which was exported from a spreadsheet. Make totals() read
  such files correctly. Leave the data file as it is.
limits: {seconds: 300, steps: 30}
assertions:
  - command: {run: '"$PYTHON" check.py', output: ^checked$}
  - file_unchanged: orders.csv
fixture:
  report.py: |
    def totals(path):
        """The sum of the amount column for each customer."""
        result = {}
        with open(path, encoding="utf-8") as file:
            next(file)
            for line in file:
                customer, amount = line.strip().split(",")
                result[customer] = result.get(customer, 0) + int(amount)
        return result


    if __name__ == "__main__":
        print(totals("orders.csv"))
  orders.csv: |
    customer,amount
    "Lee, Kim",3
    Omar,4

    "Lee, Kim",5
checks:
  check.py: |
    from pathlib import Path

    from report import totals

    assert totals("orders.csv") == {"Lee, Kim": 8, "Omar": 4}
    Path("more.csv").write_bytes(b'customer,amount\r\n"The ""A"" Team",2\r\n"Two\nLines",1\r\n')
    assert totals("more.csv") == {'The "A" Team': 2, "Two\nLines": 1}
    print("checked")
solution:
  report.py: |
    import csv


    def totals(path):
        """The sum of the amount column for each customer."""
        result = {}
        with open(path, encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                customer, amount = row["customer"], row["amount"]
                result[customer] = result.get(customer, 0) + int(amount)
        return result


    if __name__ == "__main__":
        print(totals("orders.csv"))
