//! Other models that an autoencoder's weights give: with more or less projection, and its network alone.

use autoassoc_api::{Error, Result, Settings};
use autoassoc_core::{AFTER_TRAINING, COMPONENTS, Estimator, ModelParts, Weights};

use crate::fitted::Fitted;
use crate::parts::{Kind, Member};
use crate::scoring::{Calibration, Scorer};

const PROJECTION_STEPS: &str = "projection_steps";

impl Fitted {
    /// The most Gauss-Newton steps by which it improves each of the encoder's codes.
    pub fn projection_steps(&self) -> usize {
        self.estimator.as_ref().map_or(0, Estimator::projection_steps)
    }

    /// Makes it take up to that many steps from now on. With 0 it gives the encoder's codes, which is fastest.
    pub fn set_projection_steps(&mut self, steps: usize) -> Result<()> {
        if steps == self.projection_steps() {
            return Ok(());
        }
        let estimator = self.estimator.as_ref().ok_or_else(|| Error::input("a detector has no codes to project"))?;
        if self.members.iter().any(|member| !member.calibration.is_empty()) {
            return Err(Error::input("the model's threshold holds only with the projection that it was set for"));
        }
        let estimator = estimator.with_projection(steps)?;
        self.change_settings(|settings| match steps {
            0 => drop(settings.shift_remove(PROJECTION_STEPS)),
            _ => drop(settings.insert(PROJECTION_STEPS.into(), steps.into())),
        });
        self.rebuild(estimator, Ok)
    }

    /// Its dense network as it was trained, with any basis taken into the first and the last layer.
    pub fn plain_network(mut self, parts: &ModelParts) -> Result<Self> {
        let not_dense = || Error::input("the model has no dense network");
        let whole = self.estimator.take().ok_or_else(not_dense)?;
        self.change_settings(|settings| {
            settings.retain(|key, _| key != COMPONENTS && !AFTER_TRAINING.contains(&key.as_str()))
        });
        let plain = self.kind.estimators(&self.intake, parts)?.swap_remove(0);
        let absorbed = |weights: Weights| {
            let params = whole.network_params(&weights, &plain).ok_or_else(not_dense)?;
            Ok(Weights { params, ..Weights::default() })
        };
        self.rebuild(plain.clone(), absorbed)?;
        Ok(self)
    }

    /// Changes the keys of its `[[model]]`, wherever it keeps them.
    fn change_settings(&mut self, change: impl Fn(&mut Settings)) {
        if let Kind::Autoencoder { settings, .. } = &mut self.kind {
            change(settings);
        }
        if let Some(training) = &mut self.training {
            change(&mut training.model);
        }
    }

    /// Gives each member the `estimator`'s model, at what `convert` makes of its weights.
    fn rebuild(&mut self, estimator: Estimator, convert: impl Fn(Weights) -> Result<Weights>) -> Result<()> {
        let rebuilt = |member: &Member| {
            let (model, params, score) = self.autoencoder(member)?;
            let Weights { params, solved, basis } = convert(Weights::of(model, params.to_vec()))?;
            let scorer = Scorer::Networks(vec![(estimator.model(&solved, basis.as_ref()), params)], score);
            Ok(Member { scorer, calibration: Calibration::default(), ..member.clone() })
        };
        self.members = self.members.iter().map(rebuilt).collect::<Result<_>>()?;
        self.estimator = Some(estimator);
        Ok(())
    }
}
