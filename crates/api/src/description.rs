use std::ops::Range;

use crate::{Dense, Layer, Symmetry};

/// What a tensor's entries do, which decides how they start and whether they decay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterRole {
    /// Drawn by the initialiser, and decayed.
    Weight,
    /// Added to sums. It starts at 0, and does not decay.
    Bias,
    /// Multiplies a unit's output, as after a normalisation. It starts at 1, and does not decay.
    Gain,
}

/// One tensor of a model, stored row by row within the flat parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorSlot {
    /// Its name in a model file, such as `layers.0.weight`.
    pub name: String,
    /// Its length along each axis.
    pub shape: Vec<usize>,
    /// Where it lies among the flat parameters.
    pub range: Range<usize>,
    /// What its entries do.
    pub role: ParameterRole,
}

impl TensorSlot {
    /// Whether `weight_decay` and the initialiser's draws apply to it.
    #[inline]
    pub fn is_weight(&self) -> bool {
        self.role == ParameterRole::Weight
    }
}

/// The costs that the fused engine computes, each a sum over outputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    /// ½r².
    Squared,
    /// |r|.
    Absolute,
    /// ½r² up to this |r|, and linear beyond.
    Huber(f64),
    /// −x ln y − (1 − x) ln(1 − y), for sigmoid outputs.
    CrossEntropy,
}

/// The penalties that the fused engine computes.
#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    /// This times Σ|z| over the codes.
    Sparsity(f64),
    /// Half of this times Σ‖∂h/∂x‖², for the first hidden layer's units h.
    Contraction(f64),
    /// For each unit of the code, the decay of the weights into and out of it.
    UnitDecay(Vec<f64>),
}

/// What a model minimises.
#[derive(Clone, Copy, Debug)]
pub struct Objective {
    /// The cost, if it is a [`Loss`].
    pub loss: Option<Loss>,
    /// μ in ½μ Σ‖W‖².
    pub weight_decay: f64,
    /// Whether any other penalty is added.
    pub penalised: bool,
}

impl Objective {
    /// Whether it is the squared cost and, at most, uniform decay.
    pub fn is_ridge(&self) -> bool {
        self.loss == Some(Loss::Squared) && !self.penalised
    }

    /// Whether it is the squared cost alone.
    pub fn is_plain(&self) -> bool {
        self.is_ridge() && self.weight_decay == 0.0
    }
}

/// All that is known of a model before it is trained.
#[derive(Clone, Debug)]
pub struct Description {
    /// The tensors, in the order of the flat parameters.
    pub tensors: Vec<TensorSlot>,
    /// The width of the code.
    pub bottleneck: usize,
    /// The layers, for a model that has such.
    pub dense: Option<Dense>,
    /// What training minimises.
    pub objective: Objective,
    /// Its penalties besides uniform decay, if each is a [`Term`].
    pub terms: Option<Vec<Term>>,
    /// Whether the targets are the inputs.
    pub autoassociative: bool,
    /// Whether some tensors are solved for, and not trained. Those are known only once it is fitted.
    pub is_solved: bool,
}

impl Description {
    /// The number of parameters.
    pub fn size(&self) -> usize {
        self.tensors.last().map_or(0, |tensor| tensor.range.end)
    }

    /// Whether the model has biases, so that theory applies to centred data.
    pub fn has_bias(&self) -> bool {
        match &self.dense {
            Some(dense) => dense.last().bias.is_some(),
            None => self.is_solved || self.tensors.iter().any(|tensor| tensor.role == ParameterRole::Bias),
        }
    }

    /// Whether the model is an affine map.
    pub fn is_linear(&self) -> bool {
        self.dense.as_ref().is_some_and(Dense::is_linear)
    }

    /// Whether the gradient jumps at some weights, as with ReLU units, sparsity or the absolute cost.
    pub fn has_kinks(&self) -> bool {
        let mut layers = self.dense.iter().flat_map(|dense| &dense.layers);
        self.objective.loss == Some(Loss::Absolute)
            || self.terms.iter().flatten().any(|term| matches!(term, Term::Sparsity(_)))
            || layers.any(|layer| layer.activation.symmetry == Symmetry::Homogeneous)
    }

    /// Whether no weights at all can take the cost below the PCA floor.
    pub fn floor_is_bound(&self) -> bool {
        let is_confined = |dense: &Dense| {
            let is_narrow = dense.layers.len() == dense.code_layer + 2
                || dense.last().inputs <= self.bottleneck && dense.bypass.is_none();
            dense.is_linear() || dense.has_linear_output() && is_narrow
        };
        self.autoassociative && self.dense.as_ref().is_some_and(is_confined)
    }

    /// The decay that each of encoder and decoder bears: a tied weight is charged once for both.
    pub fn decay_per_layer(&self) -> f64 {
        let is_tied = self.dense.as_ref().is_some_and(Dense::is_tied);
        self.objective.weight_decay * if is_tied { 0.5 } else { 1.0 }
    }

    /// The layers, or the reason to give for a model without them.
    pub fn layers(&self) -> Result<&Dense, String> {
        self.dense.as_ref().ok_or_else(|| "it needs a dense network".to_owned())
    }

    /// The layers, if each feeds only the next; otherwise why not.
    pub fn stack(&self) -> Result<&Dense, String> {
        Some(self.layers()?)
            .filter(|dense| dense.bypass.is_none())
            .ok_or_else(|| "it does not cover a bypass".to_owned())
    }

    /// The layers, if the best output layer is a ridge regression; otherwise why it is not.
    pub fn separable(&self) -> Result<&Dense, String> {
        let dense = self.stack()?;
        if !dense.has_linear_output() {
            Err("it needs a linear output".into())
        } else if dense.is_tied() {
            Err("it needs free (untied) weights".into())
        } else if !self.objective.is_ridge() {
            Err("it needs the squared cost, with no penalty but weight_decay".into())
        } else {
            Ok(dense)
        }
    }

    /// Encoder and decoder, if this is a linear autoassociator with one hidden layer; otherwise why not.
    pub fn linear_pair(&self) -> Result<(&Layer, &Layer), String> {
        let dense = self.layers()?;
        if !(dense.is_linear() && dense.is_shallow()) {
            Err("it needs a linear network with one hidden layer".into())
        } else if !self.autoassociative {
            Err("it needs the inputs as targets".into())
        } else {
            Ok((&dense.layers[0], &dense.layers[1]))
        }
    }
}
