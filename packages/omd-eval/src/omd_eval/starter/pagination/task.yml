prompt: >-
  Users say that the first page of results is missing, and that the last, partly filled page
  can't be reached. Fix pages.py. Pages are numbered from 1, and an empty list has no pages.
limits: {seconds: 300, steps: 30}
assertions:
  - command: {run: '"$PYTHON" check.py', output: ^checked$}
fixture:
  pages.py: |
    def page(items, number, size):
        start = number * size
        return items[start : start + size]


    def page_count(items, size):
        return len(items) // size
checks:
  check.py: |
    from pages import page, page_count

    items = list(range(7))
    assert [page(items, n, 3) for n in (1, 2, 3, 4)] == [[0, 1, 2], [3, 4, 5], [6], []]
    assert [page_count(items[:n], 3) for n in (0, 1, 3, 6, 7)] == [0, 1, 1, 2, 3]
    print("checked")
solution:
  pages.py: |
    def page(items, number, size):
        start = (number - 1) * size
        return items[start : start + size]


    def page_count(items, size):
        return (len(items) + size - 1) // size
