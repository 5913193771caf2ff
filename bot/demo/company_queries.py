"""The sample company's saved queries, which show what a verified answer looks like."""

from agent.config.knowledge import SavedQuery

QUERIES = {
    "headcount": SavedQuery(
        asks=("How many people work in {department}?", "What is the headcount of {department}?"),
        sql="SELECT count(*) AS people FROM employees JOIN departments USING (department_id) "
        "WHERE department_name = :department",
        says="{people} people work in {department}.",
    ),
    "price": SavedQuery(
        asks=("What is the price of {product}?",),
        sql="SELECT price FROM products WHERE product_name = :product",
        says="The {product} costs {price}.",
    ),
    "top_sellers": SavedQuery(
        asks=("What are the top {n} sellers of {period}?",),
        sql="SELECT product_name, sum(amount) AS revenue FROM orders JOIN products USING (product_id) "
        "WHERE status <> 'cancelled' AND order_date >= :period_start AND order_date < :period_end "
        "GROUP BY product_name ORDER BY revenue DESC LIMIT :n",
        says="The {product_name[1]} leads, with {revenue[1]} in revenue.",
    ),
}
