UP = "ALTER TABLE invoices ADD COLUMN due_on date"
DOWN = "ALTER TABLE invoices DROP COLUMN due_on"
