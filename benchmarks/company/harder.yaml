# Model-written questions on the demo's sample company, dated 31 December 2026. The flow without tools was tuned on them.
- question: What's our revenue so far this year?
  sql: SELECT SUM(o.amount) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND o.order_date BETWEEN '2026-02-01' AND '2027-01-31'
- question: how many orders came in last month, split by channel
  sql: SELECT o.channel, COUNT(*) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.order_date BETWEEN '2026-11-01' AND '2026-11-30' GROUP BY 1
- question: Top 5 products by sales last quarter, biggest first
  sql: SELECT p.product_name, SUM(o.amount) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND o.order_date BETWEEN '2026-08-01' AND '2026-10-31' GROUP BY 1 ORDER BY 2 DESC LIMIT 5
- question: Can I see monthly revenue for 2025?
  sql: SELECT strftime('%Y-%m', o.order_date), SUM(o.amount) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND o.order_date BETWEEN '2025-01-01' AND '2025-12-31' GROUP BY 1
- question: whats the all-time return rate on the Swift Trail Runers
  sql: SELECT AVG(o.status = 'returned') FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status IN ('delivered', 'returned') AND p.product_name = 'Swift Trail Runners'
- question: AOV by country for last year please
  sql: SELECT c.country, AVG(o.amount) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND o.order_date BETWEEN '2025-02-01' AND '2026-01-31' GROUP BY 1
- question: How many customers do we have in the UK?
  sql: SELECT COUNT(*) FROM customers WHERE is_test = 0 AND country = 'United Kingdom'
- question: Is anything out of stock? Which products?
  sql: SELECT product_name FROM products WHERE stock = 0
- question: Which ticket topic had the worst CSAT this year?
  sql: SELECT t.topic FROM tickets t JOIN customers c ON c.customer_id = t.customer_id LEFT JOIN products p ON p.product_id = t.product_id WHERE c.is_test = 0 AND t.opened_on BETWEEN '2026-02-01' AND '2027-01-31' GROUP BY 1 ORDER BY AVG(t.rating) LIMIT 1
- question: How much has Deepak Pelegrini spent with us in total?
  sql: SELECT SUM(o.amount) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND c.customer_name = 'Deepak Pellegrini'
- question: headcount per department
  sql: SELECT d.department_name, COUNT(*) FROM employees e JOIN departments d ON d.department_id = e.department_id GROUP BY 1
- question: Who reports to Nancy Grunberg?
  sql: SELECT e.first_name, e.last_name FROM employees e JOIN employees m ON m.employee_id = e.manager_id WHERE m.first_name = 'Nancy' AND m.last_name = 'Gruenberg'
- question: How many support tickets are still open right now?
  sql: SELECT COUNT(*) FROM tickets t JOIN customers c ON c.customer_id = t.customer_id LEFT JOIN products p ON p.product_id = t.product_id WHERE c.is_test = 0 AND t.status = 'open'
- question: How many tents did we sell in July 2026, in units, both models together?
  sql: SELECT SUM(o.quantity) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND p.product_name LIKE '%Tent%' AND o.order_date BETWEEN '2026-07-01' AND '2026-07-31'
- question: By what percent did Electronics revenue grow from 2024 to 2025?
  sql: SELECT 100.0 * SUM(CASE WHEN o.order_date BETWEEN '2025-01-01' AND '2025-12-31' THEN o.amount END) / SUM(CASE WHEN o.order_date BETWEEN '2024-01-01' AND '2024-12-31' THEN o.amount END) - 100 FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND p.category = 'Electronics'
- question: What percentage of last quarter's revenue came through the app?
  sql: SELECT 100.0 * SUM(CASE WHEN o.channel = 'app' THEN o.amount END) / SUM(o.amount) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND o.order_date BETWEEN '2026-08-01' AND '2026-10-31'
- question: Which customers haven't placed a single order since the start of October 2026?
  sql: SELECT customer_name FROM customers WHERE is_test = 0 AND customer_id NOT IN (SELECT customer_id FROM orders WHERE order_date >= '2026-10-01')
- question: For each category, which product brought in the most revenue in 2025?
  sql: SELECT category, product_name FROM (SELECT p.category, p.product_name, RANK() OVER (PARTITION BY p.category ORDER BY SUM(o.amount) DESC) AS rk FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND o.order_date BETWEEN '2025-01-01' AND '2025-12-31' GROUP BY 1, 2) WHERE rk = 1
- question: how many payment tickets did US customers open last month?
  sql: SELECT COUNT(*) FROM tickets t JOIN customers c ON c.customer_id = t.customer_id LEFT JOIN products p ON p.product_id = t.product_id WHERE c.is_test = 0 AND t.topic = 'payment' AND c.country = 'United States' AND t.opened_on BETWEEN '2026-11-01' AND '2026-11-30'
- question: How many people have bought both the Ridgline Tent and the Ember sleeping bag? Don't count cancelled orders.
  sql: SELECT COUNT(*) FROM (SELECT c.customer_id FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND p.product_name IN ('Ridgeline Tent', 'Ember Sleeping Bag') GROUP BY 1 HAVING COUNT(DISTINCT p.product_id) = 2)
