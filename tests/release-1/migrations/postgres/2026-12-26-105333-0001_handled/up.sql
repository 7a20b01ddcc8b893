CREATE TABLE handled (block_height bigint NOT NULL PRIMARY KEY);
