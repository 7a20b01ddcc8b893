//! The JSON of a reply, with gaps for what the database gives.

use super::error::{GraphqlError, Path};
use super::selection::Field;
use crate::query::{Measure, RowSet};

/// It is filled in once for each row.
#[derive(Default)]
pub(super) struct Template(Vec<Piece>);

pub(super) enum Piece {
    Text(String),
    /// The cell at this position in the row.
    Value(usize),
    Read(Box<Read>),
}

/// A field that reads a table. It takes one statement, for all the rows that have the field.
pub(super) struct Read {
    pub rows: RowSet,
    pub shape: Shape,
    pub template: Template,
    pub path: Path,
}

pub(super) enum Shape {
    /// The first row, or null.
    One,
    /// The set has room for one row more than `cut_at`, to show whether it was cut.
    List { cut_at: Option<usize> },
    /// The next rows of a stream.
    Batch,
    /// One row, with a cell for each of these.
    Measures(Vec<Measure>),
}

impl Template {
    pub fn pieces(&self) -> &[Piece] {
        &self.0
    }

    pub fn add(&mut self, piece: Piece) {
        match (self.0.last_mut(), piece) {
            (Some(Piece::Text(earlier)), Piece::Text(text)) => earlier.push_str(&text),
            (_, piece) => self.0.push(piece),
        }
    }

    /// Adds an object of `fields`. `add_value` adds the value of each, apart from `__typename`.
    pub fn add_object(
        &mut self,
        fields: &[Field],
        mut add_value: impl FnMut(&mut Self, &Field) -> Result<(), GraphqlError>,
    ) -> Result<(), GraphqlError> {
        self.add(Piece::Text("{".to_owned()));
        for (position, field) in fields.iter().enumerate() {
            // No name in GraphQL has a character that JSON escapes.
            let comma = if position > 0 { "," } else { "" };
            self.add(Piece::Text(format!(r#"{comma}"{}":"#, field.key)));
            match field.name.as_str() {
                "__typename" => self.add(Piece::Text(format!(r#""{}""#, field.parent_type))),
                _ => add_value(self, field)?,
            }
        }
        self.add(Piece::Text("}".to_owned()));
        Ok(())
    }

    /// Its own reads, without those within them.
    pub fn reads(&self) -> impl Iterator<Item = &Read> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Read(read) => Some(&**read),
            Piece::Text(_) | Piece::Value(_) => None,
        })
    }

    /// The positions of the cells that it needs of a row.
    pub fn columns(&self) -> Vec<usize> {
        let values = self.0.iter().filter_map(|piece| match piece {
            Piece::Value(position) => Some(*position),
            Piece::Text(_) | Piece::Read(_) => None,
        });
        let links = self.reads().filter_map(|read| read.rows.link.as_ref());
        values.chain(links.flat_map(|link| link.own_columns())).collect()
    }

    /// Whether each of its reads takes about as long as its rows are many.
    pub fn is_lookup(&self) -> bool {
        self.reads().all(|read| {
            let is_bounded = read.rows.limit.is_some() || matches!(read.shape, Shape::One);
            is_bounded && read.rows.is_lookup() && read.template.is_lookup()
        })
    }
}
