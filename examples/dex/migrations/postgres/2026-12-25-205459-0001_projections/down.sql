DROP TABLE trader_volumes;
DROP TABLE candles;
DROP TABLE pools;
DELETE FROM block_heights WHERE name IN ('pools', 'candles', 'trader_volumes');
