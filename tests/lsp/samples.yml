# Small projects. Each ${name} marks a place that renaming that symbol must change, and no other
# place may. "renames" says how each symbol is asked for.
python:
  renames:
    total: {file_path: shop/core.py, symbol: total, line: 1}
    rate: {file_path: shop/core.py, symbol: rate}
    area: {file_path: shop/shapes.py, symbol: Square.area}
    scale: {file_path: shop/core.py, symbol: Shape.area.scale}
    sides: {file_path: shop/core.py, symbol: Shape.sides}
    add: {file_path: shop/shapes.py, symbol: add}
  files:
    shop/__init__.py: |
      from .core import Shape, ${total}

      __all__ = ["Shape", "${total}"]
    shop/everything.py: |
      from .core import *

      __all__ = []
      __all__ += [
          '${total}',
      ]
    shop/core.py: |
      def ${total}(items, ${rate}=1):
          return sum(items) * ${rate}


      class Shape:
          ${sides} = 0

          def ${area}(self, ${scale}=1):
              return self.${sides} * ${scale}


      class Plot:
          def area(self, scale=1):
              return scale

          def total(self):
              return self.area(scale=2)
    shop/shapes.py: |
      import shop
      from shop import Shape, ${total} as ${add}
      from shop.core import Plot


      class Square(Shape):
          ${sides} = 4

          def ${area}(self, ${scale}=1):
              return super().${area}(${scale}=${scale}) + ${add}([1], ${rate}=2)


      class Round:
          def ${area}(self, ${scale}=1):
              return shop.${total}([${scale}])


      class Disc(Round, Shape):
          def __init__(self):
              self.${sides} = 1


      def measure(shape: Shape):
          return shape.${area}() + Square().${area}(${scale}=2) + Plot().area() + Plot().total()
    tests/test_shop.py: |
      from shop.everything import ${total}
      from shop.shapes import Disc


      def test_shop():
          assert ${total}([1], ${rate}=3) and Disc().${area}() and Disc().${sides}
typescript:
  renames:
    total: {file_path: src/shapes.ts, symbol: total, line: 2}
    area: {file_path: src/shapes.ts, symbol: Square.area}
    limit: {file_path: src/core.ts, symbol: limit}
  files:
    src/core.ts: |
      export function ${total}(items: number[]) { return items.length; }
      export interface Sized { ${area}(): number }
      export class Shape implements Sized { ${area}() { return 1; } }
      export class Plot { area() { return "large"; } total() { return 0; } }
      const ${limit} = 3;
      export { ${limit} };
    src/index.ts: |
      export { ${total}, Shape, ${limit} } from "./core";
    src/shapes.ts: |
      import { ${total} as add, Shape, ${limit} } from "./index";
      import { ${total} } from "./index";
      import * as core from "./core";
      export class Square extends Shape { ${area}() { return super.${area}() + add([${limit}]); } }
      export const sum = ${total}([1]) + core.${total}([2]) + new core.Plot().total();
      export const size = new core.Plot().area();
c:
  renames:
    total: {file_path: main.c, symbol: total}
  files:
    sum.h: |
      int ${total}(int a, int b);
    sum.c: |
      #include "sum.h"
      int ${total}(int a, int b) { return a + b; }
    other.c: |
      #include "sum.h"
      struct cart { int total; };
      int twice(struct cart c) { return ${total}(c.total, c.total); }
    main.c: |
      #include "sum.h"
      int main(void) { return ${total}(1, 2); }
