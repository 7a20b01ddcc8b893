DROP TABLE traps;
DROP TABLE journal;
