DROP TABLE activity;
DELETE FROM block_heights WHERE name = 'activity';
