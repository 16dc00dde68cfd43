//! A variable along some axes of a grid, repeated along the others.

use autoassoc_api::Result;

use super::column::Column;
use super::variable::{Holds, Variable, size};

/// The axes of a file's rows, or of a field's cells.
#[derive(Clone, Default)]
pub struct Grid {
    pub shape: Vec<usize>,
    /// Empty if the axes have no names.
    pub axes: Vec<String>,
}

/// A variable with a value for each point of a grid.
pub struct Broadcast {
    pub variable: Variable,
    shape: Vec<usize>,
    /// How far a step along each of the grid's axes moves among the variable's values.
    strides: Vec<usize>,
}

impl Grid {
    /// `None` unless it is beyond doubt which of the grid's axes are the variable's.
    pub fn broadcast(&self, variable: &Variable) -> Option<Broadcast> {
        if !matches!(variable.holds, Holds::Real | Holds::Text) || variable.size() == 1 && size(&self.shape) > 1 {
            return None;
        }
        let (mut strides, mut stride) = (vec![0; self.shape.len()], 1);
        for place in self.places(variable)?.into_iter().rev() {
            strides[place] = stride;
            stride *= self.shape[place];
        }
        (stride == variable.size()).then(|| Broadcast {
            variable: variable.clone(),
            shape: self.shape.clone(),
            strides,
        })
    }

    /// Which of the grid's axes the variable's values run along, the slowest first.
    fn places(&self, variable: &Variable) -> Option<Vec<usize>> {
        let long = |shape: &[usize]| Vec::from_iter((0..shape.len()).filter(|&axis| shape[axis] != 1));
        let (own, all) = (long(&variable.shape), long(&self.shape));
        let fits = |places: &[usize]| {
            places.iter().map(|&place| self.shape[place]).eq(own.iter().map(|&axis| variable.shape[axis]))
        };
        if !variable.axes.is_empty() && !self.axes.is_empty() {
            let place = |&axis: &usize| self.axes.iter().position(|name| *name == variable.axes[axis]);
            return own.iter().map(place).collect::<Option<Vec<usize>>>().filter(|places| fits(places));
        }
        if variable.shape.len() == self.shape.len() && fits(&own) {
            return Some(own);
        }
        match own.len() {
            1 if variable.size() == size(&self.shape) => Some(all),
            1 => Some(Vec::from_iter(all.into_iter().filter(|&place| fits(&[place])))).filter(|found| found.len() == 1),
            rank => all.len().checked_sub(rank).map(|first| all[first..].to_vec()).filter(|places| fits(places)),
        }
    }
}

impl Broadcast {
    /// Whether it changes along no axis but the first that is longer than 1.
    pub fn follows_first_axis(&self) -> bool {
        self.shape.iter().zip(&self.strides).filter(|(length, _)| **length > 1).skip(1).all(|(_, &stride)| stride == 0)
    }

    /// Its value at each point, with the last axis running fastest, given the variable's own `values`.
    pub fn spread(&self, values: &Column) -> Column {
        let source = |mut point: usize| {
            let mut index = 0;
            for (length, stride) in self.shape.iter().zip(&self.strides).rev() {
                index += point % length * stride;
                point /= length;
            }
            index
        };
        values.take(&(0..size(&self.shape)).map(source).collect::<Vec<_>>())
    }

    pub fn read(&self) -> Result<Column> {
        Ok(self.spread(&self.variable.flat().map_err(|error| self.variable.blame(error))?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spread(grid: (&[usize], &str), own: (&[usize], &str)) -> Option<Vec<f64>> {
        let names = |letters: &str| letters.chars().map(String::from).collect();
        let count = size(own.0) as u32;
        let mut variable =
            Variable::whole("", own.0.to_vec(), Holds::Real, move || Ok(Column::of_values((0..count).collect())));
        variable.axes = names(own.1);
        let broadcast = Grid { shape: grid.0.to_vec(), axes: names(grid.1) }.broadcast(&variable)?;
        Some(broadcast.read().unwrap().numbers.to_vec())
    }

    #[test]
    fn axes_go_by_name_or_else_by_length_and_doubt_matches_nothing() {
        let by_first = Some(vec![0.0, 0.0, 1.0, 1.0]);
        assert_eq!(spread((&[2, 2], "yx"), (&[2], "y")), by_first);
        assert_eq!(spread((&[2, 2], "yx"), (&[2, 2], "xy")), Some(vec![0.0, 2.0, 1.0, 3.0]));
        assert_eq!(spread((&[2, 2], ""), (&[2, 1], "")), by_first);
        assert_eq!(spread((&[2, 3], ""), (&[3], "")), Some(vec![0.0, 1.0, 2.0, 0.0, 1.0, 2.0]));
        assert_eq!(spread((&[2, 2], ""), (&[4], "")), Some(vec![0.0, 1.0, 2.0, 3.0]));
        assert_eq!([spread((&[2, 2], ""), (&[2], "")), spread((&[2, 2], "yx"), (&[2], "t"))], [None, None]);
    }
}
