//! Keyword arguments, which come as a JSON object of a command's options and the dataset's keys.

use autoassoc::{Compare, Detect, Effort};
use pyo3::prelude::*;
use serde_json::Value;

use crate::convert::{InputError, keys, raise};

pub fn parsed<T: autoassoc::serde::de::DeserializeOwned>(key: &str, value: Value) -> PyResult<T> {
    serde_json::from_value(value).map_err(|cause| InputError::new_err(format!("`{key}`: {cause}")))
}

pub fn comparison(mut request: Compare, options: &str) -> PyResult<Compare> {
    for (key, value) in keys(options)? {
        request = match key.as_str() {
            "bottleneck" => request.bottlenecks(&parsed::<Vec<usize>>(&key, value)?),
            "seeds" => request.seeds(parsed::<usize>(&key, value)?),
            "first_seed" => request.first_seed(parsed(&key, value)?),
            "surrogates" => request.surrogates(parsed(&key, value)?),
            "effort" => request.effort(parsed::<Effort>(&key, value)?),
            _ => request.set(&key, value),
        };
    }
    Ok(request)
}

pub fn detection(mut request: Detect, options: &str) -> PyResult<Detect> {
    for (key, value) in keys(options)? {
        request = match key.as_str() {
            "contaminated" => request.contaminated(parsed(&key, value)?),
            "false_alarm_rate" => request.false_alarm_rate(parsed(&key, value)?),
            "method" => request.method(parsed(&key, value)?),
            "components" => request.components(parsed(&key, value)?),
            "alarm" => request.alarm(Some(parsed::<String>(&key, value)?.parse().map_err(raise)?)),
            "seeds" => request.seeds(parsed(&key, value)?),
            "first_seed" => request.first_seed(parsed(&key, value)?),
            _ => request.set(&key, value),
        };
    }
    Ok(request)
}
