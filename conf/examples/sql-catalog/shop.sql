CREATE TABLE categories (id TEXT PRIMARY KEY, name TEXT, parent_id TEXT);
CREATE TABLE products (
  id INTEGER PRIMARY KEY, name TEXT, description TEXT, brand TEXT, slug TEXT, published INTEGER, updated_at TIMESTAMP
);
CREATE TABLE skus (
  sku TEXT PRIMARY KEY, product_id INTEGER, color TEXT, size TEXT, price NUMERIC(8, 2), quantity INTEGER,
  updated_at TIMESTAMP
);
CREATE TABLE placements (product_id INTEGER, category_id TEXT);

INSERT INTO categories VALUES
  ('clothing', 'Clothing', NULL), ('jackets', 'Jackets', 'clothing'), ('camping', 'Camping', NULL);

INSERT INTO products VALUES
  (1, 'Ridge Rain Jacket', 'Taped seams and a stiff hood.', 'Tarn', 'ridge-jacket', 1, '2026-03-01 09:00:00'),
  (2, 'Pocket Stove', 'Boils a litre in four minutes.', 'Ember', 'pocket-stove', 1, '2026-03-01 09:00:00'),
  (3, 'Winter Tent', 'Not for sale yet.', 'Tarn', 'winter-tent', 0, '2026-03-01 09:00:00');

INSERT INTO skus VALUES
  ('RJ-RED-S', 1, 'Red', 'S', 119.00, 3, '2026-03-01 09:00:00'),
  ('RJ-RED-M', 1, 'Red', 'M', 119.00, 0, '2026-03-01 09:00:00'),
  ('RJ-BLU-XL', 1, 'Blue', 'XL', 129.50, 8, '2026-03-01 09:00:00'),
  ('PS-1', 2, NULL, NULL, 34.90, 40, '2026-03-01 09:00:00'),
  ('WT-2', 3, 'Green', NULL, 640.00, 0, '2026-03-01 09:00:00');

INSERT INTO placements VALUES (1, 'jackets'), (1, 'camping'), (2, 'camping'), (3, 'camping');
