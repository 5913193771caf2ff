# Model-written questions that rest on a company's own terms. taught.toml teaches those terms, and queries that are
# related to these questions without being any of them.
- question: How many big orders are there?
  sql: SELECT count(*) FROM orders WHERE amount > 500
- question: What is the average quantity of big orders?
  sql: SELECT avg(quantity) FROM orders WHERE amount > 500
- question: Which products are running low?
  sql: SELECT product_name FROM products WHERE stock < 50
- question: How many premium products are there?
  sql: SELECT count(*) FROM products WHERE price >= 200
- question: How many veterans are among the employees?
  sql: SELECT count(*) FROM employees WHERE hire_date < '2020-01-01'
- question: How many domestic customers are there?
  sql: SELECT count(*) FROM customers WHERE country = 'United States'
- question: What is the net revenue by country?
  sql: SELECT country, sum(amount) FROM orders JOIN customers USING (customer_id) WHERE status = 'delivered' GROUP BY 1
- question: What is the total net revenue?
  sql: SELECT sum(amount) FROM orders WHERE status = 'delivered'
- question: What is the inventory value by category?
  sql: SELECT category, sum(price * stock) FROM products GROUP BY 1
- question: Which product has the highest inventory value?
  sql: SELECT product_name FROM products ORDER BY price * stock DESC LIMIT 1
- question: What is the payroll by city?
  sql: SELECT city, sum(salary) FROM employees JOIN departments USING (department_id) GROUP BY 1
- question: What is the payroll of Support?
  sql: SELECT sum(salary) FROM employees JOIN departments USING (department_id) WHERE department_name = 'Support'
