//! Candles, drawn with characters.

use dex::rollups::CandleRow;

const LINES: usize = 10;
const GREEN: &str = "\x1b[32m";
const RED: &str = "\x1b[31m";
const PLAIN: &str = "\x1b[0m";

/// The lines of the chart, highest price first. Each ends with its price, multiplied by `scale`.
pub fn draw(candles: &[CandleRow], scale: f64, has_colour: bool) -> Vec<String> {
    let lowest = candles.iter().map(|it| it.low).fold(f64::MAX, f64::min);
    let highest = candles.iter().map(|it| it.high).fold(f64::MIN, f64::max);
    let step = (highest - lowest) / (LINES - 1) as f64;
    let line_of = |price: f64| ((price - lowest) / step).round() as usize;

    let mark = |candle: &CandleRow, line: usize| {
        let has_risen = candle.close >= candle.open;
        let body = line_of(candle.open.min(candle.close))..=line_of(candle.open.max(candle.close));
        let wick = line_of(candle.low)..=line_of(candle.high);
        let shape = match (body.contains(&line), wick.contains(&line)) {
            (true, _) if has_risen || has_colour => '█',
            (true, _) => '░',
            (false, true) => '│',
            (false, false) => ' ',
        };
        match (has_colour, has_risen) {
            (true, true) => format!("{GREEN}{shape}{PLAIN} "),
            (true, false) => format!("{RED}{shape}{PLAIN} "),
            (false, _) => format!("{shape} "),
        }
    };
    let draw_line = |line: usize| {
        let marks = String::from_iter(candles.iter().map(|candle| mark(candle, line)));
        let price = (lowest + step * line as f64) * scale;
        format!("  {marks} {price:.4}")
    };
    (0..LINES).rev().map(draw_line).collect()
}
