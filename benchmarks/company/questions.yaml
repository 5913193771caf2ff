# Model-written questions on the demo's sample company. Nothing was tuned on them.
- question: What is the job title of Priya Ragavan?
  sql: SELECT job_title FROM employees WHERE last_name = 'Raghavan'
- question: How many customers are in Switserland?
  sql: SELECT count(*) FROM customers WHERE country = 'Switzerland'
- question: What is the average price by category?
  sql: SELECT category, avg(price) FROM products GROUP BY 1
- question: Which department has the fewest employees?
  sql: SELECT department_name FROM employees JOIN departments USING (department_id) GROUP BY 1 ORDER BY count(*) LIMIT 1
- question: How many orders were placed in March 2025?
  sql: SELECT count(*) FROM orders WHERE order_date >= '2025-03-01' AND order_date < '2025-04-01'
- question: Which products cost less than 30?
  sql: SELECT product_name FROM products WHERE price < 30
- question: What is the total order amount for the Firefly Hedlamp?
  sql: SELECT sum(amount) FROM orders JOIN products USING (product_id) WHERE product_name = 'Firefly Headlamp'
- question: Who are the three most recently hired employees?
  sql: SELECT last_name FROM employees ORDER BY hire_date DESC LIMIT 3
- question: In which city does Kwame Boatang work?
  sql: SELECT city FROM employees JOIN departments USING (department_id) WHERE last_name = 'Boateng'
- question: What share of orders were returned, in percent?
  sql: SELECT 100.0 * sum(status = 'returned') / count(*) FROM orders
