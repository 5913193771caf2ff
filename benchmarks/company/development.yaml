# Model-written questions on the demo's sample company, dated 31 December 2026. The flow without tools was tuned on them.
- question: "What is Omar Hoffmann's job title?"
  sql: "SELECT job_title FROM employees WHERE first_name = 'Omar' AND last_name = 'Hoffmann'"
- question: "when did priya ragavan join"
  sql: "SELECT hire_date FROM employees WHERE first_name = 'Priya' AND last_name = 'Raghavan'"
- question: "Who does Fiona Bianchi report to?"
  sql: "SELECT m.first_name, m.last_name FROM employees e JOIN employees m ON m.employee_id = e.manager_id WHERE e.first_name = 'Fiona' AND e.last_name = 'Bianchi'"
- question: "how many people work here"
  sql: "SELECT COUNT(*) FROM employees"
- question: "average salary by department"
  sql: "SELECT d.department_name, AVG(e.salary) FROM employees e JOIN departments d ON d.department_id = e.department_id GROUP BY 1"
- question: "Which employees were hired in 2025?"
  sql: "SELECT e.first_name, e.last_name FROM employees e WHERE e.hire_date BETWEEN '2025-01-01' AND '2025-12-31'"
- question: "Who are our three best paid employees, highest first?"
  sql: "SELECT e.first_name, e.last_name FROM employees e ORDER BY e.salary DESC LIMIT 3"
- question: "list everyone who reports to Kwame Boatang"
  sql: "SELECT e.first_name, e.last_name FROM employees e JOIN employees m ON m.employee_id = e.manager_id WHERE m.first_name = 'Kwame' AND m.last_name = 'Boateng'"
- question: "Does anyone in Enginering make more than 140k? Give me their names."
  sql: "SELECT e.first_name, e.last_name FROM employees e JOIN departments d ON d.department_id = e.department_id WHERE d.department_name = 'Engineering' AND e.salary > 140000"
- question: "who runs the finance department"
  sql: "SELECT e.first_name, e.last_name FROM departments d JOIN employees e ON e.employee_id = d.manager_id WHERE d.department_name = 'Finance'"
- question: "Which departments are based in Seattle?"
  sql: "SELECT department_name FROM departments WHERE city = 'Seattle'"
- question: "What's the total payroll for the departments in Chicago combined?"
  sql: "SELECT SUM(e.salary) FROM employees e JOIN departments d ON d.department_id = e.department_id WHERE d.city = 'Chicago'"
- question: "which department has the most staff"
  sql: "SELECT d.department_name FROM employees e JOIN departments d ON d.department_id = e.department_id GROUP BY 1 ORDER BY COUNT(*) DESC LIMIT 1"
- question: "price of the ridgline tent"
  sql: "SELECT price FROM products WHERE product_name = 'Ridgeline Tent'"
- question: "what's out of stock?"
  sql: "SELECT product_name FROM products WHERE stock = 0"
- question: "How many Cloudburst Rain Jackets do we have left in stock?"
  sql: "SELECT stock FROM products WHERE product_name = 'Cloudburst Rain Jacket'"
- question: "Show me camping products under $100"
  sql: "SELECT product_name FROM products WHERE category = 'Camping' AND price < 100"
- question: "avg product price per category"
  sql: "SELECT category, AVG(price) FROM products GROUP BY 1"
- question: "How many customers do we have?"
  sql: "SELECT COUNT(*) FROM customers WHERE is_test = 0"
- question: "customers per country"
  sql: "SELECT country, COUNT(*) FROM customers WHERE is_test = 0 GROUP BY 1"
- question: "I need the email address for our customer Rachel Achempong"
  sql: "SELECT email FROM customers WHERE customer_name = 'Rachel Acheampong'"
- question: "who are our customers in zurich"
  sql: "SELECT customer_name FROM customers WHERE is_test = 0 AND city = 'Zürich'"
- question: "Which customers have never placed an order?"
  sql: "SELECT customer_name FROM customers c WHERE is_test = 0 AND NOT EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = c.customer_id)"
- question: "How much has Caleb Nakamura spent with us in total?"
  sql: "SELECT SUM(o.amount) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND c.customer_name = 'Caleb Nakamura'"
- question: "when did william larson last order"
  sql: "SELECT MAX(o.order_date) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND c.customer_name = 'William Larsen'"
- question: "status of order 10853"
  sql: "SELECT o.status FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.order_id = 10853"
- question: "What's our revenue so far this year?"
  sql: "SELECT SUM(o.amount) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND o.order_date BETWEEN '2026-02-01' AND '2027-01-31'"
- question: "how many orders last month"
  sql: "SELECT COUNT(*) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.order_date BETWEEN '2026-11-01' AND '2026-11-30'"
- question: "AOV by channel last quarter"
  sql: "SELECT o.channel, AVG(o.amount) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND o.order_date BETWEEN '2026-08-01' AND '2026-10-31' GROUP BY 1"
- question: "How many units of the Firefly Headlmap did we sell in 2025?"
  sql: "SELECT SUM(o.quantity) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND p.product_name = 'Firefly Headlamp' AND o.order_date BETWEEN '2025-01-01' AND '2025-12-31'"
- question: "Could you break down 2025 sales by product category?"
  sql: "SELECT p.category, SUM(o.amount) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND o.order_date BETWEEN '2025-01-01' AND '2025-12-31' GROUP BY 1"
- question: "top 5 customers by spend this year"
  sql: "SELECT c.customer_name FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND o.order_date BETWEEN '2026-02-01' AND '2027-01-31' GROUP BY c.customer_id ORDER BY SUM(o.amount) DESC LIMIT 5"
- question: "Which product has the highest return rate?"
  sql: "SELECT p.product_name FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 GROUP BY 1 ORDER BY 1.0 * SUM(o.status = 'returned') / SUM(o.status IN ('delivered', 'returned')) DESC LIMIT 1"
- question: "return rate for granit hiking boots"
  sql: "SELECT 1.0 * SUM(o.status = 'returned') / SUM(o.status IN ('delivered', 'returned')) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND p.product_name = 'Granite Hiking Boots'"
- question: "Rank the three best-selling products in Germny by revenue, all time."
  sql: "SELECT p.product_name FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND c.country = 'Germany' GROUP BY 1 ORDER BY SUM(o.amount) DESC LIMIT 3"
- question: "which product sold the fewest units last quarter"
  sql: "SELECT p.product_name FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND o.order_date BETWEEN '2026-08-01' AND '2026-10-31' GROUP BY 1 ORDER BY SUM(o.quantity) ASC LIMIT 1"
- question: "List the order numbers of pending orders over $200."
  sql: "SELECT o.order_id FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status = 'pending' AND o.amount > 200"
- question: "How many different customers ordered through the app in October 2026?"
  sql: "SELECT COUNT(DISTINCT o.customer_id) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.channel = 'app' AND o.order_date BETWEEN '2026-10-01' AND '2026-10-31'"
- question: "how many store orders got cancelled in 2025"
  sql: "SELECT COUNT(*) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.channel = 'store' AND o.status = 'cancelled' AND o.order_date BETWEEN '2025-01-01' AND '2025-12-31'"
- question: "Which customers spent more than $5,000 in 2025?"
  sql: "SELECT c.customer_name FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND o.order_date BETWEEN '2025-01-01' AND '2025-12-31' GROUP BY c.customer_id HAVING SUM(o.amount) > 5000"
- question: "monthly revenue this year"
  sql: "SELECT strftime('%Y-%m', o.order_date), SUM(o.amount) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND o.order_date BETWEEN '2026-02-01' AND '2027-01-31' GROUP BY 1"
- question: "Show me units sold of the Waypiont GPS Watch month by month in 2025."
  sql: "SELECT strftime('%Y-%m', o.order_date), SUM(o.quantity) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND p.product_name = 'Waypoint GPS Watch' AND o.order_date BETWEEN '2025-01-01' AND '2025-12-31' GROUP BY 1"
- question: "What was our best month ever for sales?"
  sql: "SELECT strftime('%Y-%m', o.order_date) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' GROUP BY 1 ORDER BY SUM(o.amount) DESC LIMIT 1"
- question: "revenue october vs november 2026"
  sql: "SELECT strftime('%Y-%m', o.order_date), SUM(o.amount) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND o.order_date BETWEEN '2026-10-01' AND '2026-11-30' GROUP BY 1"
- question: "Compare the number of orders from Canada in 2024 and 2025."
  sql: "SELECT strftime('%Y', o.order_date), COUNT(*) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND c.country = 'Canada' AND o.order_date BETWEEN '2024-01-01' AND '2025-12-31' GROUP BY 1"
- question: "By what percentage did revenue grow from 2024 to 2025?"
  sql: "SELECT 100.0 * (SUM(CASE WHEN o.order_date BETWEEN '2025-01-01' AND '2025-12-31' THEN o.amount ELSE 0 END) - SUM(CASE WHEN o.order_date BETWEEN '2024-01-01' AND '2024-12-31' THEN o.amount ELSE 0 END)) / SUM(CASE WHEN o.order_date BETWEEN '2024-01-01' AND '2024-12-31' THEN o.amount ELSE 0 END) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled'"
- question: "Which category grew fastest in revenue, in percent, from 2025 to 2026?"
  sql: "SELECT p.category FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' GROUP BY 1 ORDER BY 1.0 * SUM(CASE WHEN o.order_date BETWEEN '2026-01-01' AND '2026-12-31' THEN o.amount ELSE 0 END) / SUM(CASE WHEN o.order_date BETWEEN '2025-01-01' AND '2025-12-31' THEN o.amount ELSE 0 END) DESC LIMIT 1"
- question: "which products had lower sales in 2026 than in 2025"
  sql: "SELECT p.product_name FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' GROUP BY 1 HAVING SUM(CASE WHEN o.order_date BETWEEN '2026-01-01' AND '2026-12-31' THEN o.amount ELSE 0 END) < SUM(CASE WHEN o.order_date BETWEEN '2025-01-01' AND '2025-12-31' THEN o.amount ELSE 0 END)"
- question: "Which country lost the most revenue in dollars last month compared with the month before?"
  sql: "SELECT c.country FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' GROUP BY 1 ORDER BY SUM(CASE WHEN o.order_date BETWEEN '2026-11-01' AND '2026-11-30' THEN o.amount ELSE 0 END) - SUM(CASE WHEN o.order_date BETWEEN '2026-10-01' AND '2026-10-31' THEN o.amount ELSE 0 END) ASC LIMIT 1"
- question: "web vs app revenue last month"
  sql: "SELECT o.channel, SUM(o.amount) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND o.channel IN ('web', 'app') AND o.order_date BETWEEN '2026-11-01' AND '2026-11-30' GROUP BY 1"
- question: "What percent of our 2025 revenue came from the United States?"
  sql: "SELECT 100.0 * SUM(CASE WHEN c.country = 'United States' THEN o.amount ELSE 0 END) / SUM(o.amount) FROM orders o JOIN customers c ON c.customer_id = o.customer_id JOIN products p ON p.product_id = o.product_id WHERE c.is_test = 0 AND o.status <> 'cancelled' AND o.order_date BETWEEN '2025-01-01' AND '2025-12-31'"
- question: "how many tickets are still open"
  sql: "SELECT COUNT(*) FROM tickets t JOIN customers c ON c.customer_id = t.customer_id LEFT JOIN products p ON p.product_id = t.product_id WHERE c.is_test = 0 AND t.status = 'open'"
- question: "csat by topic"
  sql: "SELECT t.topic, AVG(t.rating) FROM tickets t JOIN customers c ON c.customer_id = t.customer_id LEFT JOIN products p ON p.product_id = t.product_id WHERE c.is_test = 0 GROUP BY 1"
- question: "How many support tickets have we had about the Swift Trial Runners?"
  sql: "SELECT COUNT(*) FROM tickets t JOIN customers c ON c.customer_id = t.customer_id LEFT JOIN products p ON p.product_id = t.product_id WHERE c.is_test = 0 AND p.product_name = 'Swift Trail Runners'"
- question: "How has the number of payment tickets developed month by month since June 2026?"
  sql: "SELECT strftime('%Y-%m', t.opened_on), COUNT(*) FROM tickets t JOIN customers c ON c.customer_id = t.customer_id LEFT JOIN products p ON p.product_id = t.product_id WHERE c.is_test = 0 AND t.topic = 'payment' AND t.opened_on BETWEEN '2026-06-01' AND '2026-12-31' GROUP BY 1"
- question: "What was customer satisfaction in 2025 compared with 2024?"
  sql: "SELECT strftime('%Y', t.opened_on), AVG(t.rating) FROM tickets t JOIN customers c ON c.customer_id = t.customer_id LEFT JOIN products p ON p.product_id = t.product_id WHERE c.is_test = 0 AND t.opened_on BETWEEN '2024-01-01' AND '2025-12-31' GROUP BY 1"
- question: "Which customers gave us a 1-star ticket rating last quarter?"
  sql: "SELECT DISTINCT c.customer_name FROM tickets t JOIN customers c ON c.customer_id = t.customer_id LEFT JOIN products p ON p.product_id = t.product_id WHERE c.is_test = 0 AND t.rating = 1 AND t.opened_on BETWEEN '2026-08-01' AND '2026-10-31'"
- question: "how many tickets mention zip code"
  sql: "SELECT COUNT(*) FROM tickets t JOIN customers c ON c.customer_id = t.customer_id LEFT JOIN products p ON p.product_id = t.product_id WHERE c.is_test = 0 AND t.message LIKE '%zip code%'"
- question: "What did the customer write in ticket 445?"
  sql: "SELECT t.message FROM tickets t JOIN customers c ON c.customer_id = t.customer_id LEFT JOIN products p ON p.product_id = t.product_id WHERE c.is_test = 0 AND t.ticket_id = 445"
- question: "most common ticket topic for customers in the UK"
  sql: "SELECT t.topic FROM tickets t JOIN customers c ON c.customer_id = t.customer_id LEFT JOIN products p ON p.product_id = t.product_id WHERE c.is_test = 0 AND c.country = 'United Kingdom' GROUP BY 1 ORDER BY COUNT(*) DESC LIMIT 1"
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
