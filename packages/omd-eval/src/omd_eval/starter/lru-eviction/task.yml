prompt: >-
  The cache in cache.py should evict the least recently used key, but hot keys keep getting
  evicted. Fix it. Both reading and writing a key count as using it.
limits: {seconds: 300, steps: 30}
assertions:
  - command: {run: '"$PYTHON" check.py', output: ^checked$}
fixture:
  cache.py: |
    class Cache:
        def __init__(self, capacity):
            self.capacity = capacity
            self.data = {}

        def get(self, key):
            return self.data.get(key)

        def put(self, key, value):
            if len(self.data) == self.capacity:
                del self.data[next(iter(self.data))]
            self.data[key] = value
checks:
  check.py: |
    from cache import Cache

    cache = Cache(2)
    cache.put("a", 1)
    cache.put("b", 2)
    cache.get("a")
    cache.put("c", 3)
    assert (cache.get("b"), cache.get("a"), cache.get("c")) == (None, 1, 3)
    cache.put("c", 4)
    assert cache.get("a") == 1
    cache.put("c", 5)
    cache.put("d", 6)
    assert (cache.get("a"), cache.get("c")) == (None, 5)
    print("checked")
solution:
  cache.py: |
    class Cache:
        def __init__(self, capacity):
            self.capacity = capacity
            self.data = {}

        def get(self, key):
            if key in self.data:
                self.data[key] = self.data.pop(key)
            return self.data.get(key)

        def put(self, key, value):
            self.data.pop(key, None)
            if len(self.data) == self.capacity:
                del self.data[next(iter(self.data))]
            self.data[key] = value
