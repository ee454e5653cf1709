-- Fills a shop's database with @orders orders, and asks what a sales report would.
CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
CREATE TABLE purchase (id INTEGER PRIMARY KEY, customer INTEGER, day INTEGER, cents INTEGER);
CREATE INDEX purchase_by_customer ON purchase (customer, day);

INSERT INTO customer SELECT value, 'customer ' || hex(value * value), value % 37 FROM generate_series(1, @orders / 10);
INSERT INTO purchase
SELECT value, 1 + value * 48271 % 2147483647 % (@orders / 10), value * 365 / @orders, value * 16807 % 9973
FROM generate_series(1, @orders);

SELECT region, count(*), sum(cents) FROM purchase JOIN customer ON customer.id = customer GROUP BY region;
SELECT name, sum(cents) AS spent FROM customer JOIN purchase ON customer.id = customer
GROUP BY customer.id ORDER BY spent DESC, name LIMIT 10;
SELECT day / 30, count(DISTINCT customer) FROM purchase GROUP BY 1;
UPDATE purchase SET cents = cents * 9 / 10 WHERE day % 7 = 0;
