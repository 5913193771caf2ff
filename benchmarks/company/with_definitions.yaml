# Model-written questions on the demo's sample company, by a model that had read only docs/demo.md.
# Their dates are those of 31 December 2026. Some kinds of fault that they showed have been fixed since.
- question: when did Kwame Boateng join the company?
  sql: SELECT hire_date FROM employees WHERE first_name = 'Kwame' AND last_name = 'Boateng'
- question: Is anything out of stock? Give me the product names
  sql: SELECT product_name FROM products WHERE stock = 0
- question: whats Henrick Lindquist's email
  sql: SELECT email FROM employees WHERE first_name = 'Henrik' AND last_name = 'Lindqvist'
- question: How many Glaceir Down Parkas do we have left?
  sql: SELECT stock FROM products WHERE product_name = 'Glacier Down Parka'
- question: how many customers do we have
  sql: SELECT count(*) FROM customers WHERE NOT is_test
- question: How many orders got cancelled last month?
  sql: SELECT count(*) FROM orders JOIN customers USING (customer_id) WHERE NOT is_test AND status = 'cancelled' AND order_date >= '2026-11-01' AND order_date < '2026-12-01'
- question: What are our total sales so far this year?
  sql: SELECT sum(amount) FROM orders JOIN customers USING (customer_id) WHERE NOT is_test AND status <> 'cancelled' AND order_date >= '2026-02-01' AND order_date < '2027-01-01'
- question: Show me monthly revenue for 2026
  sql: SELECT strftime('%Y-%m', order_date), sum(amount) FROM orders JOIN customers USING (customer_id) WHERE NOT is_test AND status <> 'cancelled' AND order_date >= '2026-01-01' AND order_date < '2027-01-01' GROUP BY 1 ORDER BY 1
- question: Break down last quarter's sales by country
  sql: SELECT country, sum(amount) FROM orders JOIN customers USING (customer_id) WHERE NOT is_test AND status <> 'cancelled' AND order_date >= '2026-08-01' AND order_date < '2026-11-01' GROUP BY 1
- question: average order value for each channel
  sql: SELECT channel, avg(amount) FROM orders JOIN customers USING (customer_id) WHERE NOT is_test AND status <> 'cancelled' GROUP BY 1
- question: What's the return rate on footwear?
  sql: SELECT avg(CASE WHEN status = 'returned' THEN 1.0 ELSE 0 END) FROM orders JOIN customers USING (customer_id) JOIN products USING (product_id) WHERE NOT is_test AND status IN ('delivered', 'returned') AND category = 'Footwear'
- question: Who are our 5 biggest customers by spend, and how much has each spent?
  sql: SELECT customer_name, sum(amount) FROM orders JOIN customers USING (customer_id) WHERE NOT is_test AND status <> 'cancelled' GROUP BY customer_id ORDER BY 2 DESC LIMIT 5
- question: Which product did we sell the most units of in 2025?
  sql: SELECT product_name FROM orders JOIN customers USING (customer_id) JOIN products USING (product_id) WHERE NOT is_test AND status <> 'cancelled' AND order_date >= '2025-01-01' AND order_date < '2026-01-01' GROUP BY product_id ORDER BY sum(quantity) DESC LIMIT 1
- question: Camping revenue in 2025 vs 2024
  sql: SELECT strftime('%Y', order_date), sum(amount) FROM orders JOIN customers USING (customer_id) JOIN products USING (product_id) WHERE NOT is_test AND status <> 'cancelled' AND category = 'Camping' AND order_date >= '2024-01-01' AND order_date < '2026-01-01' GROUP BY 1
- question: How many orders did we get this month compared to last month?
  sql: SELECT strftime('%Y-%m', order_date), count(*) FROM orders JOIN customers USING (customer_id) WHERE NOT is_test AND order_date >= '2026-11-01' AND order_date < '2027-01-01' GROUP BY 1
- question: How many support tickets are still open?
  sql: SELECT count(*) FROM tickets JOIN customers USING (customer_id) WHERE NOT is_test AND status = 'open'
- question: Which topic do customers contact support about the most?
  sql: SELECT topic FROM tickets JOIN customers USING (customer_id) WHERE NOT is_test GROUP BY 1 ORDER BY count(*) DESC LIMIT 1
- question: what was our customer satisfaction score in November?
  sql: SELECT avg(rating) FROM tickets JOIN customers USING (customer_id) WHERE NOT is_test AND opened_on >= '2026-11-01' AND opened_on < '2026-12-01'
- question: What's the average salary in each department?
  sql: SELECT department_name, avg(salary) FROM employees JOIN departments USING (department_id) GROUP BY 1
- question: How many Ridgeline Tents have we sold to customers in Canada?
  sql: SELECT sum(quantity) FROM orders JOIN customers USING (customer_id) JOIN products USING (product_id) WHERE NOT is_test AND status <> 'cancelled' AND product_name = 'Ridgeline Tent' AND country = 'Canada'
