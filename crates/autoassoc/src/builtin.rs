use autoassoc_analysis as analysis;
use autoassoc_core::{activation, convolutional, cost, dense, initialiser, penalty, quadratic, radial, variational};
use autoassoc_data::{bundled, generators};
use autoassoc_experiment::Plugins;
use autoassoc_optim as optim;

/// The built-in plugins and defaults.
pub fn plugins() -> Plugins {
    let mut plugins = Plugins {
        default_model: "dense".into(),
        default_optimizers: ["varpro", "lbfgs"].map(Into::into).into(),
        default_analyses: ["pca", "end_of_learning", "hessian"].map(Into::into).into(),
        held_out_analyses: ["linear_side", "errors"].map(Into::into).into(),
        standing_studies: ["ranking", "comparison", "rms_errors"].map(Into::into).into(),
        ..Plugins::default()
    };
    let Plugins { datasets, parts, optimizers, analyses, studies, figures, .. } = &mut plugins;

    datasets.add_built_in::<bundled::Iris>("iris");
    datasets.add_built_in::<bundled::Wine>("wine");
    datasets.add_built_in::<bundled::BreastCancer>("breast_cancer");
    datasets.add_built_in::<bundled::Digits>("digits");
    datasets.add_built_in::<bundled::JapaneseVowels>("japanese_vowels");
    datasets.add_built_in::<generators::Gaussian>("gaussian");
    datasets.add_built_in::<generators::Clusters>("clusters");
    datasets.add_built_in::<generators::Circle>("circle");
    datasets.add_built_in::<generators::Helix>("helix");
    datasets.add_built_in::<generators::SwissRoll>("swiss_roll");
    datasets.add_built_in::<generators::OneHot>("one_hot");
    datasets.add_built_in::<generators::Inline>("inline");
    datasets.add_built_in::<autoassoc_data::File>("file");
    datasets.add_built_in::<autoassoc_data::Memory>(autoassoc_data::Memory::KIND);

    parts.models.add_built_in::<dense::DenseSettings>("dense");
    parts.models.add_built_in::<variational::Variational>("variational");
    parts.models.add_built_in::<convolutional::Convolutional>("convolutional");
    parts.models.add_built_in::<quadratic::Quadratic>("quadratic");
    parts.models.add_built_in::<radial::Radial>("radial");

    parts.refinements.add_built_in::<radial::TrainedDecoder>(radial::TrainedDecoder::KIND);
    parts.refinements.add_built_in::<radial::RadialDecoder>("radial");

    parts.activations.add_built_in::<activation::Identity>("identity");
    parts.activations.add_built_in::<activation::Sigmoid>("sigmoid");
    parts.activations.add_built_in::<activation::Tanh>("tanh");
    parts.activations.add_built_in::<activation::Relu>("relu");
    parts.activations.add_built_in::<activation::Softplus>("softplus");
    parts.activations.add_built_in::<activation::Silu>("silu");
    parts.activations.add_built_in::<activation::Gelu>("gelu");

    parts.costs.add_built_in::<cost::Squared>("squared");
    parts.costs.add_built_in::<cost::Absolute>("absolute");
    parts.costs.add_built_in::<cost::Huber>("huber");
    parts.costs.add_built_in::<cost::CrossEntropy>("cross_entropy");
    parts.costs.add_built_in::<cost::Nested>("nested");

    parts.penalties.add_built_in::<penalty::UnitDecay>("unit_decay");
    parts.penalties.add_built_in::<penalty::BiasDecay>("bias_decay");
    parts.penalties.add_built_in::<penalty::Sparsity>("sparsity");
    parts.penalties.add_built_in::<penalty::Contraction>("contraction");

    parts.initialisers.add_built_in::<initialiser::Glorot>("glorot");
    parts.initialisers.add_built_in::<initialiser::He>("he");
    parts.initialisers.add_built_in::<initialiser::Pca>("pca");
    parts.initialisers.add_built_in::<initialiser::Geodesic>("geodesic");
    parts.initialisers.add_built_in::<initialiser::Normal>("normal");
    parts.initialisers.add_built_in::<initialiser::Small>("small");
    parts.initialisers.add_built_in::<initialiser::Balanced>("balanced");
    parts.initialisers.add_built_in::<initialiser::Explicit>("explicit");
    parts.initialisers.add_built_in::<initialiser::CriticalPoint>("critical_point");
    parts.initialisers.add_built_in::<initialiser::Saved>("saved");

    optimizers.add_built_in::<optim::GradientDescent>("gd");
    optimizers.add_built_in::<optim::Adam>("adam");
    optimizers.add_built_in::<optim::AdamW>("adamw");
    optimizers.add_built_in::<optim::Muon>("muon");
    optimizers.add_built_in::<optim::Rprop>("rprop");
    optimizers.add_built_in::<optim::Lbfgs>("lbfgs");
    optimizers.add_built_in::<optim::ScaledConjugateGradient>("scg");
    optimizers.add_built_in::<optim::LevenbergMarquardt>("levenberg_marquardt");
    optimizers.add_built_in::<optim::TrustRegion>("trust_region");
    optimizers.add_built_in::<optim::VariableProjection>("varpro");
    optimizers.add_built_in::<optim::AlternatingLeastSquares>("als");
    optimizers.add_built_in::<optim::SvdSolution>("svd");
    optimizers.add_built_in::<optim::Oja>("oja");
    optimizers.add_built_in::<optim::Sanger>("sanger");

    analyses.add_built_in::<analysis::Pca>("pca");
    analyses.add_built_in::<analysis::EndOfLearning>("end_of_learning");
    analyses.add_built_in::<analysis::Hessian>("hessian");
    analyses.add_built_in::<analysis::Basin>("basin");
    analyses.add_built_in::<analysis::Density>("density");
    analyses.add_built_in::<analysis::Units>("units");
    analyses.add_built_in::<analysis::GradientForm>("gradient_form");
    analyses.add_built_in::<analysis::Autoassociation>("autoassociation");
    analyses.add_built_in::<analysis::Orthogonality>("orthogonality");
    analyses.add_built_in::<analysis::Components>("components");
    analyses.add_built_in::<analysis::Landscape>("landscape");
    analyses.add_built_in::<analysis::Portrait>("portrait");
    analyses.add_built_in::<analysis::Detection>("detection");
    analyses.add_built_in::<analysis::TestBlocks>("test_blocks");
    analyses.add_built_in::<analysis::LinearSide>("linear_side");
    analyses.add_built_in::<analysis::ErrorsInUnits>("errors");
    analyses.add_built_in::<analysis::DecoderAxes>("decoder_axes");

    studies.add_built_in::<analysis::Census>("census");
    studies.add_built_in::<analysis::Line>("line");
    studies.add_built_in::<analysis::Dynamics>("dynamics");
    studies.add_built_in::<analysis::Identification>("identification");
    studies.add_built_in::<analysis::Ensemble>("ensemble");
    studies.add_built_in::<analysis::Ranking>("ranking");
    studies.add_built_in::<analysis::Comparison>("comparison");
    studies.add_built_in::<analysis::RmsErrors>("rms_errors");
    studies.add_built_in::<analysis::Meaning>("meaning");

    // In their order on the page.
    figures.add_built_in::<analysis::AnswerFigure>("answer");
    figures.add_built_in::<analysis::ErrorFigure>("error");
    figures.add_built_in::<analysis::AlongCodeFigure>("along_code");
    figures.add_built_in::<analysis::CodesFigure>("codes");
    figures.add_built_in::<analysis::CourseFigure>("course");
    figures.add_built_in::<analysis::SurfaceFigure>("surface");
    figures.add_built_in::<analysis::ExamplesFigure>("examples");
    figures.add_built_in::<analysis::GainFigure>("gain");
    figures.add_built_in::<analysis::OptimizersFigure>("optimizers");
    figures.add_built_in::<analysis::ImagesFigure>("images");
    figures.add_built_in::<analysis::CostFigure>("cost");
    figures.add_built_in::<analysis::ScoresFigure>("scores");
    figures.add_built_in::<analysis::RocFigure>("roc");
    figures.add_built_in::<analysis::DetFigure>("det");
    figures.add_built_in::<analysis::ShownFigure>("show");
    figures.add_built_in::<analysis::LearningFigure>("learning");
    figures.add_built_in::<analysis::GapFigure>("gap");
    figures.add_built_in::<analysis::AngleFigure>("angle");
    figures.add_built_in::<analysis::ResidualFigure>("residual");
    figures.add_built_in::<analysis::ConditionFigure>("condition");
    figures.add_built_in::<analysis::ModesFigure>("modes");
    figures.add_built_in::<analysis::VerdictsFigure>("verdicts");
    figures.add_built_in::<analysis::CensusFigure>("census");
    figures.add_built_in::<analysis::SpectrumFigure>("hessian");
    figures.add_built_in::<analysis::DensityFigure>("density");
    figures.add_built_in::<analysis::LineFigure>("line");
    figures.add_built_in::<analysis::LimitsFigure>("limits");
    figures.add_built_in::<analysis::PhiFigure>("phi");
    figures.add_built_in::<analysis::DecoderAxesFigure>("decoder_axes");
    figures.add_built_in::<analysis::CurveFigure>("curve");
    figures.add_built_in::<analysis::RegionFigure>("region");
    figures.add_built_in::<analysis::PlaneFigure>("plane");
    figures.add_built_in::<analysis::LandscapeFigure>("landscape");

    plugins
}
