//! How the features of a row lie as an image or a signal.

use autoassoc_api::Field;

/// Of two axes, one that is no longer than this holds channels, such as colours.
const MOST_CHANNELS: usize = 4;

/// An image with channels, or a signal, which is an image of one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    /// The numbers at each position.
    pub channels: usize,
    /// The number of lines.
    pub height: usize,
    /// The positions in each.
    pub width: usize,
    /// Whether the channels of one position lie together, and not the positions of one channel.
    pub is_channels_last: bool,
}

impl Grid {
    /// One channel along that many features.
    pub fn signal(width: usize) -> Self {
        Self { channels: 1, height: 1, width, is_channels_last: false }
    }

    /// That of a row's `features`, which come from these `fields`, or from that many rows of a `window`.
    /// `None` if some cells are masked, or the fields differ in shape.
    pub fn of(features: usize, image_width: Option<usize>, fields: &[Field], window: Option<usize>) -> Option<Self> {
        let grid = match (window, fields) {
            (Some(width), _) => Self { channels: features / width, is_channels_last: true, ..Self::signal(width) },
            (_, [field]) if field.axes.len() > 1 || field.is_complex => {
                Self::of_axes(&[field.shape(), vec![2; usize::from(field.is_complex)]].concat())?
            }
            (_, [first, _, ..]) if fields.iter().all(|field| field.shape() == first.shape()) => match first.shape()[..]
            {
                [width] => Self { channels: fields.len(), ..Self::signal(width) },
                [height, width] => Self { channels: fields.len(), height, ..Self::signal(width) },
                _ => return None,
            },
            (_, [_, _, ..]) => return None,
            _ => image_width
                .map_or(Self::signal(features), |width| Self { height: features / width, ..Self::signal(width) }),
        };
        (grid.channels * grid.height * grid.width == features).then_some(grid)
    }

    /// The shorter end of an array holds its channels.
    fn of_axes(axes: &[usize]) -> Option<Self> {
        let is_channels_last = axes.last() < axes.first();
        let (&channels, positions) = if is_channels_last { axes.split_last()? } else { axes.split_first()? };
        match *positions {
            [_] if channels > MOST_CHANNELS => Some(Self { height: axes[0], ..Self::signal(axes[1]) }),
            [width] => Some(Self { channels, height: 1, width, is_channels_last }),
            [height, width] => Some(Self { channels, height, width, is_channels_last }),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use autoassoc_api::FieldAxis;

    use super::*;

    fn field(shape: &[usize]) -> Field {
        Field {
            axes: shape.iter().map(|&length| FieldAxis { length, ..FieldAxis::default() }).collect(),
            ..Field::default()
        }
    }

    fn grid(features: usize, fields: &[Field], window: Option<usize>) -> Option<(usize, usize, usize, bool)> {
        Grid::of(features, None, fields, window)
            .map(|grid| (grid.channels, grid.height, grid.width, grid.is_channels_last))
    }

    #[test]
    fn channels_are_the_short_end_the_variables_or_a_windows_columns() {
        assert_eq!(grid(600, &[field(&[10, 20, 3])], None), Some((3, 10, 20, true)));
        assert_eq!(grid(600, &[field(&[3, 10, 20])], None), Some((3, 10, 20, false)));
        assert_eq!(grid(200, &[field(&[20, 10])], None), Some((1, 20, 10, false)));
        assert_eq!(grid(200, &[field(&[100, 2])], None), Some((2, 1, 100, true)));
        assert_eq!(grid(400, &[field(&[20, 10]), field(&[20, 10])], None), Some((2, 20, 10, false)));
        assert_eq!(grid(48, &[], Some(8)), Some((6, 1, 8, true)));
        assert_eq!(grid(199, &[Field { masked: vec![7], ..field(&[20, 10]) }], None), None);
    }
}
