# Three sets of 20 model-written questions on the demo's sample company, dated 31 December 2026.
- question: How much revenue did we make last quarter?
  sql: SELECT sum(o.amount) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' AND o.order_date >= '2026-08-01' AND o.order_date < '2026-11-01'
- question: csat this year
  sql: SELECT avg(t.rating) FROM tickets t JOIN customers c USING (customer_id) WHERE NOT c.is_test AND t.opened_on >= '2026-02-01' AND t.opened_on < '2027-02-01'
- question: sales by channel for 2025
  sql: SELECT o.channel, sum(o.amount) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' AND o.order_date >= '2025-01-01' AND o.order_date < '2026-01-01' GROUP BY 1
- question: Can you show me how many tickets we got each month in 2026?
  sql: SELECT strftime('%Y-%m', t.opened_on), count(*) FROM tickets t JOIN customers c USING (customer_id) WHERE NOT c.is_test AND t.opened_on >= '2026-01-01' AND t.opened_on < '2027-01-01' GROUP BY 1
- question: average salary per department
  sql: SELECT d.department_name, avg(e.salary) FROM employees e JOIN departments d USING (department_id) GROUP BY 1
- question: Who are our 5 biggest customers by spend this year, and how much did each spend?
  sql: SELECT c.customer_name, sum(o.amount) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' AND o.order_date >= '2026-02-01' AND o.order_date < '2027-02-01' GROUP BY c.customer_id ORDER BY 2 DESC LIMIT 5
- question: Which product has the highest return rate?
  sql: SELECT p.product_name FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status IN ('delivered', 'returned') GROUP BY 1 ORDER BY avg(CASE WHEN o.status = 'returned' THEN 1.0 ELSE 0 END) DESC LIMIT 1
- question: revenue november 2026 vs november 2025
  sql: SELECT strftime('%Y-%m', o.order_date), sum(o.amount) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' AND strftime('%Y-%m', o.order_date) IN ('2025-11', '2026-11') GROUP BY 1
- question: What percentage of our orders came through the app last year?
  sql: SELECT 100 * (SELECT avg(CASE WHEN o.channel = 'app' THEN 1.0 ELSE 0 END) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.order_date >= '2025-02-01' AND o.order_date < '2026-02-01')
- question: how many tickets are still open
  sql: SELECT count(*) FROM tickets t JOIN customers c USING (customer_id) WHERE NOT c.is_test AND t.status = 'open'
- question: How many customers do we have in Canada?
  sql: SELECT count(*) FROM customers WHERE NOT is_test AND country = 'Canada'
- question: When did Priya Ragavan join the company?
  sql: SELECT hire_date FROM employees WHERE first_name = 'Priya' AND last_name = 'Raghavan'
- question: how many ridgline tents do we have left in stock
  sql: SELECT stock FROM products WHERE product_name = 'Ridgeline Tent'
- question: How much has Deepak Pelegrini spent with us in total?
  sql: SELECT sum(o.amount) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' AND c.customer_name = 'Deepak Pellegrini'
- question: who reports to Kwame Boateng?
  sql: SELECT e.first_name, e.last_name FROM employees e JOIN employees m ON m.employee_id = e.manager_id WHERE m.first_name = 'Kwame' AND m.last_name = 'Boateng'
- question: Which products are out of stock?
  sql: SELECT product_name FROM products WHERE stock = 0
- question: List everyone in Engineering who was hired before 2023.
  sql: SELECT e.first_name, e.last_name FROM employees e JOIN departments d USING (department_id) WHERE d.department_name = 'Engineering' AND e.hire_date < '2023-01-01'
- question: footwear units sold in Germany last year
  sql: SELECT sum(o.quantity) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' AND p.category = 'Footwear' AND c.country = 'Germany' AND o.order_date >= '2025-02-01' AND o.order_date < '2026-02-01'
- question: Which customers have never placed an order?
  sql: SELECT customer_name FROM customers WHERE NOT is_test AND customer_id NOT IN (SELECT customer_id FROM orders)
- question: What's the best-selling product in each category by revenue?
  sql: SELECT category, product_name FROM (SELECT p.category, p.product_name, rank() OVER (PARTITION BY p.category ORDER BY sum(o.amount) DESC) AS r FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' GROUP BY 1, 2) WHERE r = 1
- question: What was our average order value last month?
  sql: SELECT avg(o.amount) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' AND o.order_date >= '2026-11-01' AND o.order_date < '2026-12-01'
- question: return rate on clothing in 2025
  sql: SELECT avg(CASE WHEN o.status = 'returned' THEN 1.0 ELSE 0 END) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status IN ('delivered', 'returned') AND p.category = 'Clothing' AND o.order_date >= '2025-01-01' AND o.order_date < '2026-01-01'
- question: Break down this year's revenue by country.
  sql: SELECT c.country, sum(o.amount) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' AND o.order_date >= '2026-02-01' AND o.order_date < '2027-02-01' GROUP BY 1
- question: tickets by topic last quarter
  sql: SELECT t.topic, count(*) FROM tickets t JOIN customers c USING (customer_id) WHERE NOT c.is_test AND t.opened_on >= '2026-08-01' AND t.opened_on < '2026-11-01' GROUP BY 1
- question: How many people did we hire each year since 2022?
  sql: SELECT strftime('%Y', hire_date), count(*) FROM employees WHERE hire_date >= '2022-01-01' GROUP BY 1
- question: top 3 highest paid employees and their salaries
  sql: SELECT e.first_name, e.last_name, e.salary FROM employees e ORDER BY 3 DESC LIMIT 3
- question: Which product do we get the most support tickets about?
  sql: SELECT p.product_name FROM tickets t JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test GROUP BY 1 ORDER BY count(*) DESC LIMIT 1
- question: How does customer satisfaction in 2026 compare with 2025?
  sql: SELECT strftime('%Y', t.opened_on), avg(t.rating) FROM tickets t JOIN customers c USING (customer_id) WHERE NOT c.is_test AND t.opened_on >= '2025-01-01' AND t.opened_on < '2027-01-01' GROUP BY 1
- question: what share of revenue came from camping gear this year
  sql: SELECT 100 * (SELECT 1.0 * sum(CASE WHEN p.category = 'Camping' THEN o.amount ELSE 0 END) / sum(o.amount) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' AND o.order_date >= '2026-02-01' AND o.order_date < '2027-02-01')
- question: How many orders got cancelled in October?
  sql: SELECT count(*) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status = 'cancelled' AND o.order_date >= '2026-10-01' AND o.order_date < '2026-11-01'
- question: how many employees are based in seattle
  sql: SELECT count(*) FROM employees e JOIN departments d USING (department_id) WHERE d.city = 'Seattle'
- question: whats Henrik Lindquist's job title
  sql: SELECT job_title FROM employees WHERE first_name = 'Henrik' AND last_name = 'Lindqvist'
- question: How many units of the Glaicer Down Parka did we sell last year?
  sql: SELECT sum(o.quantity) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' AND p.product_name = 'Glacier Down Parka' AND o.order_date >= '2025-02-01' AND o.order_date < '2026-02-01'
- question: When did Fiona Lombardy last place an order?
  sql: SELECT max(o.order_date) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND c.customer_name = 'Fiona Lombardi'
- question: Who runs the Shipping department?
  sql: SELECT e.first_name, e.last_name FROM departments d JOIN employees e ON e.employee_id = d.manager_id WHERE d.department_name = 'Shipping'
- question: products under $50, with prices
  sql: SELECT product_name, price FROM products WHERE price < 50
- question: Give me the names of UK customers who spent more than $3,000 in 2026.
  sql: SELECT c.customer_name FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' AND c.country = 'United Kingdom' AND o.order_date >= '2026-01-01' AND o.order_date < '2027-01-01' GROUP BY c.customer_id HAVING sum(o.amount) > 3000
- question: what was our best month ever for sales
  sql: SELECT strftime('%Y-%m', o.order_date) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' GROUP BY 1 ORDER BY sum(o.amount) DESC LIMIT 1
- question: By what percent did revenue grow from 2024 to 2025?
  sql: SELECT 100 * (SELECT 1.0 * sum(CASE WHEN o.order_date >= '2025-01-01' AND o.order_date < '2026-01-01' THEN o.amount END) / sum(CASE WHEN o.order_date >= '2024-01-01' AND o.order_date < '2025-01-01' THEN o.amount END) - 1 FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled')
- question: How many customers placed orders through all three channels this year?
  sql: SELECT count(*) FROM (SELECT c.customer_id FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.order_date >= '2026-02-01' AND o.order_date < '2027-02-01' GROUP BY 1 HAVING count(DISTINCT o.channel) = 3)
- question: how many orders so far this month?
  sql: SELECT count(*) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.order_date >= '2026-12-01' AND o.order_date < '2027-01-01'
- question: What were our in-store sales between June 1 and August 31, 2026?
  sql: SELECT sum(o.amount) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' AND o.channel = 'store' AND o.order_date >= '2026-06-01' AND o.order_date < '2026-09-01'
- question: monthly revenue this year
  sql: SELECT strftime('%Y-%m', o.order_date), sum(o.amount) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' AND o.order_date >= '2026-02-01' AND o.order_date < '2027-02-01' GROUP BY 1
- question: What's the average rating for each ticket topic?
  sql: SELECT t.topic, avg(t.rating) FROM tickets t JOIN customers c USING (customer_id) WHERE NOT c.is_test GROUP BY 1
- question: AOV by product category, last quarter
  sql: SELECT p.category, avg(o.amount) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' AND o.order_date >= '2026-08-01' AND o.order_date < '2026-11-01' GROUP BY 1
- question: Show me the 5 products that sold the fewest units in 2026, with the units.
  sql: SELECT p.product_name, sum(o.quantity) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' AND o.order_date >= '2026-01-01' AND o.order_date < '2027-01-01' GROUP BY 1 ORDER BY 2 LIMIT 5
- question: Which department has the biggest total payroll?
  sql: SELECT d.department_name FROM employees e JOIN departments d USING (department_id) GROUP BY 1 ORDER BY sum(e.salary) DESC LIMIT 1
- question: Compare the number of web orders in 2025 and 2026.
  sql: SELECT strftime('%Y', o.order_date), count(*) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.channel = 'web' AND o.order_date >= '2025-01-01' AND o.order_date < '2027-01-01' GROUP BY 1
- question: What share of this year's tickets were about delivery?
  sql: SELECT 100 * (SELECT avg(CASE WHEN t.topic = 'delivery' THEN 1.0 ELSE 0 END) FROM tickets t JOIN customers c USING (customer_id) WHERE NOT c.is_test AND t.opened_on >= '2026-02-01' AND t.opened_on < '2027-02-01')
- question: How many different customers placed an order last month?
  sql: SELECT count(DISTINCT c.customer_id) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.order_date >= '2026-11-01' AND o.order_date < '2026-12-01'
- question: number of tickets rated 1 or 2 stars in 2026
  sql: SELECT count(*) FROM tickets t JOIN customers c USING (customer_id) WHERE NOT c.is_test AND t.rating <= 2 AND t.opened_on >= '2026-01-01' AND t.opened_on < '2027-01-01'
- question: Which department is Jasmin Torres in?
  sql: SELECT d.department_name FROM employees e JOIN departments d USING (department_id) WHERE e.first_name = 'Jasmine' AND e.last_name = 'Torres'
- question: beacon satelite messenger revenue 2025
  sql: SELECT sum(o.amount) FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' AND p.product_name = 'Beacon Satellite Messenger' AND o.order_date >= '2025-01-01' AND o.order_date < '2026-01-01'
- question: I need the email address for our customer Anika Thomson
  sql: SELECT email FROM customers WHERE NOT is_test AND customer_name = 'Anika Thompson'
- question: how much does Zoë Jablonski earn
  sql: SELECT salary FROM employees WHERE first_name = 'Zoë' AND last_name = 'Jablonski'
- question: Which customers have an open ticket right now?
  sql: SELECT DISTINCT c.customer_name FROM tickets t JOIN customers c USING (customer_id) WHERE NOT c.is_test AND t.status = 'open'
- question: names and start dates of everyone hired in 2026
  sql: SELECT e.first_name, e.last_name, e.hire_date FROM employees e WHERE e.hire_date >= '2026-01-01' AND e.hire_date < '2027-01-01'
- question: which city brought in the most revenue last year
  sql: SELECT c.city FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' AND o.order_date >= '2025-02-01' AND o.order_date < '2026-02-01' GROUP BY 1 ORDER BY sum(o.amount) DESC LIMIT 1
- question: Which products made less revenue in 2026 than they did in 2025?
  sql: SELECT p.product_name FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' GROUP BY 1 HAVING sum(CASE WHEN o.order_date >= '2026-01-01' AND o.order_date < '2027-01-01' THEN o.amount ELSE 0 END) < sum(CASE WHEN o.order_date >= '2025-01-01' AND o.order_date < '2026-01-01' THEN o.amount ELSE 0 END)
- question: How much of our all-time revenue comes from the top 10 customers, as a percentage?
  sql: SELECT 100 * (WITH s AS (SELECT sum(o.amount) AS spend FROM orders o JOIN customers c USING (customer_id) JOIN products p USING (product_id) WHERE NOT c.is_test AND o.status <> 'cancelled' GROUP BY c.customer_id) SELECT 1.0 * (SELECT sum(spend) FROM (SELECT spend FROM s ORDER BY spend DESC LIMIT 10)) / (SELECT sum(spend) FROM s))
