use autoassoc_analysis as analysis;
use autoassoc_core::{activation, cost, dense, initialiser, penalty};
use autoassoc_data::{bundled, generators};
use autoassoc_optim as optim;
use autoassoc_runner::Plugins;

/// The built-in plugins and defaults.
pub fn plugins() -> Plugins {
    let mut plugins = Plugins {
        default_model: "dense".into(),
        default_optimizers: ["varpro", "lbfgs"].map(Into::into).into(),
        default_analyses: ["pca", "end_of_learning", "hessian"].map(Into::into).into(),
        ..Plugins::default()
    };
    let Plugins { datasets, parts, optimizers, analyses, studies, .. } = &mut plugins;

    datasets.add::<bundled::Iris>("iris");
    datasets.add::<bundled::Wine>("wine");
    datasets.add::<bundled::BreastCancer>("breast_cancer");
    datasets.add::<bundled::Digits>("digits");
    datasets.add::<bundled::JapaneseVowels>("japanese_vowels");
    datasets.add::<generators::Gaussian>("gaussian");
    datasets.add::<generators::Clusters>("clusters");
    datasets.add::<generators::Circle>("circle");
    datasets.add::<generators::Helix>("helix");
    datasets.add::<generators::OneHot>("one_hot");
    datasets.add::<generators::Inline>("inline");
    datasets.add::<autoassoc_data::File>("file");

    parts.models.add::<dense::DenseSettings>("dense");

    parts.activations.add::<activation::Identity>("identity");
    parts.activations.add::<activation::Sigmoid>("sigmoid");
    parts.activations.add::<activation::Tanh>("tanh");
    parts.activations.add::<activation::Relu>("relu");
    parts.activations.add::<activation::Softplus>("softplus");

    parts.costs.add::<cost::Squared>("squared");
    parts.costs.add::<cost::Absolute>("absolute");
    parts.costs.add::<cost::Huber>("huber");
    parts.costs.add::<cost::CrossEntropy>("cross_entropy");
    parts.costs.add::<cost::Nested>("nested");

    parts.penalties.add::<penalty::UnitDecay>("unit_decay");
    parts.penalties.add::<penalty::Sparsity>("sparsity");
    parts.penalties.add::<penalty::Contraction>("contraction");

    parts.initialisers.add::<initialiser::Glorot>("glorot");
    parts.initialisers.add::<initialiser::Normal>("normal");
    parts.initialisers.add::<initialiser::Small>("small");
    parts.initialisers.add::<initialiser::Balanced>("balanced");
    parts.initialisers.add::<initialiser::Explicit>("explicit");
    parts.initialisers.add::<initialiser::CriticalPoint>("critical_point");
    parts.initialisers.add::<initialiser::Saved>("saved");

    optimizers.add::<optim::GradientDescent>("gd");
    optimizers.add::<optim::Adam>("adam");
    optimizers.add::<optim::Rprop>("rprop");
    optimizers.add::<optim::Lbfgs>("lbfgs");
    optimizers.add::<optim::ScaledConjugateGradient>("scg");
    optimizers.add::<optim::LevenbergMarquardt>("levenberg_marquardt");
    optimizers.add::<optim::TrustRegion>("trust_region");
    optimizers.add::<optim::VariableProjection>("varpro");
    optimizers.add::<optim::AlternatingLeastSquares>("als");
    optimizers.add::<optim::ClosedForm>("svd");
    optimizers.add::<optim::Oja>("oja");
    optimizers.add::<optim::Sanger>("sanger");

    analyses.add::<analysis::Pca>("pca");
    analyses.add::<analysis::EndOfLearning>("end_of_learning");
    analyses.add::<analysis::Hessian>("hessian");
    analyses.add::<analysis::GradientForm>("gradient_form");
    analyses.add::<analysis::Autoassociation>("autoassociation");
    analyses.add::<analysis::Components>("components");
    analyses.add::<analysis::Landscape>("landscape");
    analyses.add::<analysis::Portrait>("portrait");
    analyses.add::<analysis::Detection>("detection");
    analyses.add::<analysis::TestBlocks>("test_blocks");

    studies.add::<analysis::Census>("census");
    studies.add::<analysis::Line>("line");
    studies.add::<analysis::Dynamics>("dynamics");
    studies.add::<analysis::Identification>("identification");

    plugins
}
