# Model-written questions on the demo's sample company. The short prompt's failures on them were studied.
- question: When was Beatris Lombardy hired?
  sql: SELECT hire_date FROM employees WHERE last_name = 'Lombardi'
- question: How many employees work in Enginering?
  sql: SELECT count(*) FROM employees JOIN departments USING (department_id) WHERE department_name = 'Engineering'
- question: What is the average salary per department?
  sql: SELECT department_name, avg(salary) FROM employees JOIN departments USING (department_id) GROUP BY 1
- question: Which product has the least stock?
  sql: SELECT product_name FROM products ORDER BY stock LIMIT 1
- question: How many orders were cancelled in 2025?
  sql: SELECT count(*) FROM orders WHERE status = 'cancelled' AND order_date >= '2025-01-01' AND order_date < '2026-01-01'
- question: Which country has the most customers?
  sql: SELECT country FROM customers GROUP BY 1 ORDER BY count(*) DESC LIMIT 1
- question: How much has deepak pelegrini spent in total?
  sql: SELECT sum(amount) FROM orders JOIN customers USING (customer_id) WHERE customer_name = 'Deepak Pellegrini'
- question: How many units of the Homested Family Tent have been ordered?
  sql: SELECT sum(quantity) FROM orders JOIN products USING (product_id) WHERE product_name = 'Homestead Family Tent'
- question: Who is the head of the Marketing department?
  sql: SELECT last_name FROM departments d JOIN employees e ON e.employee_id = d.manager_id WHERE department_name = 'Marketing'
- question: How many employees earn more than their manager?
  sql: SELECT count(*) FROM employees e JOIN employees m ON m.employee_id = e.manager_id WHERE e.salary > m.salary
