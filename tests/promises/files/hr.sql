CREATE TABLE departments (department_id INTEGER PRIMARY KEY, department_name TEXT);
CREATE TABLE employees (employee_id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT, salary INTEGER,
    department_id INTEGER REFERENCES departments);
CREATE TABLE job_history (employee_id INTEGER REFERENCES employees, job TEXT);
CREATE TABLE products (id INTEGER PRIMARY KEY, title TEXT, description TEXT, price REAL);
CREATE TABLE offices (office_id INTEGER PRIMARY KEY, city TEXT, desks INTEGER, lockers INTEGER, opened DATE);
INSERT INTO departments VALUES (50, 'Shipping'), (100, 'Finance');
INSERT INTO employees VALUES (1, 'Ismael', 'Sciarra', 7700, 100), (2, 'Adam', 'Fripp', 8200, 50),
    (3, 'Laura', 'Bissot', 3300, 50), (4, 'Janette', 'Fripp', 6100, NULL);
INSERT INTO products VALUES (1, 'Day backpack', 'A light backpack', 60), (2, 'Trek backpack', 'A big backpack', 160);
INSERT INTO offices VALUES (1, 'São Paulo', 412, 131, '2019-03-01'), (2, 'Zürich', 257, 148, '2021-06-15'),
    (3, 'Oslo', 174, 365, '2023-01-09');
