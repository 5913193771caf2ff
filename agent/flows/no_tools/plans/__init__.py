"""Questions that code can write the SQL for: it lists their readings, and the model only picks one."""
