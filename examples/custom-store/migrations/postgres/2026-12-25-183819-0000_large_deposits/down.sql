DROP TABLE large_deposits;
DELETE FROM block_heights WHERE name = 'large_deposits';
