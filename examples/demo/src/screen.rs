//! What the demo shows, read from its database with Diesel. It fits a terminal of 24 lines.

use std::convert::Infallible;
use std::error::Error;
use std::io::{Write, stdout};
use std::path::PathBuf;
use std::time::Duration;

use dex::events::swap_event;
use dex::rollups::{CandleRow, TraderVolumeRow, candle, trader_volume};
use dex::state::{PoolRow, pool};
use diesel::prelude::*;
use supra_indexer::{CoinInfoRow, coin_info};

use crate::chart;

const TERMINAL_INTERVAL: Duration = Duration::from_millis(500);
const PLAIN_INTERVAL: Duration = Duration::from_secs(10);
const CANDLES: i64 = 32;
const CURSOR_TO_TOP: &str = "\x1b[H";
const ERASE_REST_OF_LINE: &str = "\x1b[K";
const ERASE_BELOW: &str = "\x1b[J";

pub struct Screen {
    pub file: PathBuf,
    /// The last lines.
    pub notes: Vec<String>,
    pub is_on_terminal: bool,
}

/// How a coin's amounts are shown.
struct Coin {
    symbol: String,
    /// How many of its smallest unit make one.
    units: f64,
}

impl Screen {
    pub async fn draw_regularly(&self) -> Infallible {
        let interval = match self.is_on_terminal {
            true => TERMINAL_INTERVAL,
            false => PLAIN_INTERVAL,
        };
        loop {
            tokio::time::sleep(interval).await;
            // It fails until the indexer has made its tables.
            drop(self.draw());
        }
    }

    pub fn draw(&self) -> Result<(), Box<dyn Error>> {
        let url = format!("file:{}?mode=ro", self.file.display());
        let mut lines = self.read(&mut SqliteConnection::establish(&url)?)?;
        lines.push(String::new());
        lines.extend_from_slice(&self.notes);
        let text = match self.is_on_terminal {
            true => {
                let text = lines.join(&format!("{ERASE_REST_OF_LINE}\n"));
                format!("{CURSOR_TO_TOP}{text}{ERASE_BELOW}")
            }
            false => lines.join("\n") + "\n",
        };
        Ok(writeln!(stdout(), "{text}")?)
    }

    fn read(&self, db: &mut SqliteConnection) -> QueryResult<Vec<String>> {
        let swaps: i64 = swap_event::table.count().get_result(db)?;
        let mut lines = vec![format!("Stored {swaps} swaps. The busiest pools:")];
        let pools: Vec<PoolRow> = pool::table.order(pool::swaps.desc()).limit(2).load(db)?;
        for pool in &pools {
            let (x, y) = (coin(db, &pool.pair_x)?, coin(db, &pool.pair_y)?);
            let pair = format!("{}/{}", x.symbol, y.symbol);
            let reserve = x.amount(pool.reserve_x as f64);
            lines.push(format!("  {pair:<12} {:>6} swaps {reserve}", pool.swaps));
        }
        if let Some(busiest) = pools.first() {
            lines.extend(self.read_chart(db, busiest)?);
            lines.extend(read_leaders(db, &busiest.pair_x)?);
        }
        Ok(lines)
    }

    fn read_chart(&self, db: &mut SqliteConnection, pool: &PoolRow) -> QueryResult<Vec<String>> {
        let mut candles: Vec<CandleRow> = candle::table
            .filter(candle::pair_x.eq(&pool.pair_x))
            .filter(candle::pair_y.eq(&pool.pair_y))
            .filter(candle::curve.eq(&pool.curve))
            .filter(candle::period.eq(60))
            .order(candle::start.desc())
            .limit(CANDLES)
            .load(db)?;
        candles.reverse();
        let Some(newest) = candles.last() else {
            return Ok(Vec::new());
        };
        let (x, y) = (coin(db, &pool.pair_x)?, coin(db, &pool.pair_y)?);
        let scale = x.units / y.units;
        let price = newest.close * scale;
        let title = format!("1 {} = {price:.4} {}, by the minute:", x.symbol, y.symbol);
        let has_colour = self.is_on_terminal && std::env::var_os("NO_COLOR").is_none();
        let chart = chart::draw(&candles, scale, has_colour);
        Ok([vec![String::new(), title], chart].concat())
    }
}

fn read_leaders(db: &mut SqliteConnection, coin_type: &str) -> QueryResult<Vec<String>> {
    let leaders: Vec<TraderVolumeRow> = trader_volume::table
        .filter(trader_volume::coin.eq(coin_type))
        .order(trader_volume::volume.desc())
        .limit(3)
        .load(db)?;
    let coin = coin(db, coin_type)?;
    let mut lines = vec![String::new(), "The largest traders:".to_owned()];
    for TraderVolumeRow { trader, volume, .. } in leaders {
        lines.push(format!("  {trader:.24}… {}", coin.amount(volume.to_f64())));
    }
    Ok(lines)
}

/// Until its lookup is stored, a coin has the name of its type.
fn coin(db: &mut SqliteConnection, coin_type: &str) -> QueryResult<Coin> {
    let query = coin_info::table.find(coin_type);
    let info = query
        .select(CoinInfoRow::as_select())
        .first(db)
        .optional()?;
    let (symbol, decimals) = info.map(|it| (it.symbol, it.decimals)).unwrap_or_default();
    let name = coin_type.rsplit("::").next().unwrap_or(coin_type);
    Ok(Coin {
        // Text from a chain is escaped before it reaches a terminal.
        symbol: symbol.as_deref().unwrap_or(name).escape_debug().to_string(),
        units: 10_f64.powi(decimals.unwrap_or(0).into()),
    })
}

impl Coin {
    fn amount(&self, smallest_units: f64) -> String {
        format!("{:>14.2} {}", smallest_units / self.units, self.symbol)
    }
}
