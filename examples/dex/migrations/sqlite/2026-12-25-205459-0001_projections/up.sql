-- Wide integers have no declared type, which would round them.
CREATE TABLE pools (
    pair_x text NOT NULL,
    pair_y text NOT NULL,
    curve text NOT NULL,
    reserve_x NOT NULL,
    reserve_y NOT NULL,
    swaps bigint NOT NULL,
    PRIMARY KEY (pair_x, pair_y, curve)
);

CREATE TABLE candles (
    hour text NOT NULL,
    pair_x text NOT NULL,
    pair_y text NOT NULL,
    curve text NOT NULL,
    open real NOT NULL,
    high real NOT NULL,
    low real NOT NULL,
    close real NOT NULL,
    volume_x NOT NULL,
    PRIMARY KEY (hour, pair_x, pair_y, curve)
);

CREATE TABLE trader_volumes (
    trader text NOT NULL,
    coin text NOT NULL,
    volume NOT NULL,
    PRIMARY KEY (trader, coin)
);
