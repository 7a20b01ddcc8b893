CREATE TABLE pools (
    pair_x text NOT NULL,
    pair_y text NOT NULL,
    curve text NOT NULL,
    reserve_x numeric(20,0) NOT NULL,
    reserve_y numeric(20,0) NOT NULL,
    swaps bigint NOT NULL,
    PRIMARY KEY (pair_x, pair_y, curve)
);

CREATE TABLE candles (
    hour timestamptz NOT NULL,
    pair_x text NOT NULL,
    pair_y text NOT NULL,
    curve text NOT NULL,
    open double precision NOT NULL,
    high double precision NOT NULL,
    low double precision NOT NULL,
    close double precision NOT NULL,
    volume_x numeric(78,0) NOT NULL,
    PRIMARY KEY (hour, pair_x, pair_y, curve)
);

CREATE TABLE trader_volumes (
    trader text NOT NULL,
    coin text NOT NULL,
    volume numeric(78,0) NOT NULL,
    PRIMARY KEY (trader, coin)
);
