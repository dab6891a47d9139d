//! The module names that a model file may use, each with its constructor's signature.

use smallvec::{SmallVec, smallvec};

use self::Parameter::*;
use super::blocks::csp::Csp;
use super::blocks::{Forward, attention, backbones, convs, csp, gelan, pooling, torch_nn};
use super::{Activation, Arguments, Dialect};
use crate::tensor::{Scope, Tensor, Window};

/// One positional argument of a constructor, after the input channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// Output channels, which the model's width scales.
    C2,
    /// Output channels as they are written.
    FixedC2,
    C3,
    C4,
    /// A count of units, which the model's depth does not scale.
    N,
    K,
    S,
    P,
    G,
    D,
    Act,
    Shortcut,
    E,
    Variant,
    Attn,
    Residual,
    Area,
    Heads,
    Dropout,
    /// A list of pooling sizes.
    Pools,
    PoolCount,
    /// A list of channel counts or paddings.
    Sizes,
    /// For each input but the last, which of its maps is taken.
    Picks,
    /// The name of one of torchvision's ResNets.
    Resnet,
    /// Any other value is not modelled. `True` is 1.
    Exactly(u8),
    /// Must be `None`.
    Size,
    Scale,
    Mode,
    /// It changes nothing.
    Unused,
}

/// What a layer gives: one map, or a tuple of them.
pub(super) type Outputs = SmallVec<[Tensor; 1]>;

#[derive(Clone, Copy)]
enum Body {
    One(Forward),
    /// Takes a list of layers.
    Many(fn(&[Tensor]) -> Tensor),
    /// Gives a tuple.
    Split(fn(Scope, &Tensor, &Arguments) -> Vec<Tensor>),
    /// A pattern, and the unit that it is filled with.
    Filled(fn(Forward, Scope, &Tensor, &Arguments) -> Tensor, Forward),
    Csp(Csp, Forward, f64),
}

#[derive(Clone, Copy)]
pub struct Block {
    pub parameters: &'static [Parameter],
    /// How many of them have no default.
    pub required: usize,
    pub defaults: Arguments,
    /// Whether the layer's `number` is its `n` argument. Otherwise the whole block is repeated.
    pub repeats_inside: bool,
    body: Body,
}

const USUAL: Arguments = Arguments::DEFAULT;
const UNPADDED: Arguments = Arguments {
    p: Some([0; 2]),
    ..USUAL
};
/// A bottleneck of a 1×1 and a 3×3 convolution.
const NARROWING: Arguments = Arguments { k: [1, 3], ..USUAL };
const NO_SHORTCUT: Arguments = Arguments {
    shortcut: false,
    ..USUAL
};
const RESIDUAL: &[Parameter] = &[C2, Shortcut, G, E];
const UNDILATED: &[Parameter] = &[C2, K, S, P, G, Act];
const DILATED: &[Parameter] = &[C2, K, S, P, G, D, Act];

fn kernel(k: u64) -> Arguments {
    Arguments { k: [k; 2], ..USUAL }
}

fn block(parameters: &'static [Parameter], defaults: Arguments, body: Body) -> Block {
    let is_required = |parameter: &Parameter| {
        matches!(parameter, C2 | FixedC2 | C3 | C4 | Sizes | Picks | Resnet)
    };
    let required = parameters
        .iter()
        .rposition(is_required)
        .map_or(0, |last| last + 1);
    Block {
        parameters,
        required,
        defaults,
        repeats_inside: false,
        body,
    }
}

fn one(parameters: &'static [Parameter], defaults: Arguments, forward: Forward) -> Block {
    block(parameters, defaults, Body::One(forward))
}

fn inside(block: Block) -> Block {
    Block {
        repeats_inside: true,
        ..block
    }
}

fn everywhere(name: &str) -> Option<Block> {
    Some(match name {
        "GhostConv" => one(&[C2, K, S, G, Act], USUAL, convs::ghost_conv),
        "Focus" => one(UNDILATED, USUAL, convs::focus),
        "SPP" => one(&[C2, Pools], USUAL, pooling::spp),
        "SPPF" => one(&[C2, Unused], NO_SHORTCUT, pooling::sppf),
        "Bottleneck" => one(RESIDUAL, NARROWING, convs::bottleneck),
        "Concat" => block(
            &[Exactly(1)],
            USUAL,
            Body::Many(|parts| Tensor::cat(parts, 1)),
        ),
        "nn.BatchNorm2d" => one(&[Unused], USUAL, |m, x, _| {
            x.clone().batch_norm(m, m.is_training())
        }),
        "nn.MaxPool2d" => one(&[K, S, P], UNPADDED, torch_nn::max_pool2d),
        "nn.AvgPool2d" => one(&[K, S, P], UNPADDED, torch_nn::avg_pool2d),
        "nn.ZeroPad2d" => one(&[Sizes], USUAL, torch_nn::zero_pad2d),
        "nn.Upsample" => one(&[Size, Scale, Mode], USUAL, torch_nn::upsample),
        "nn.Identity" => one(&[], USUAL, |_, x, _| x.clone()),
        _ => return None,
    })
}

fn yolov5_and_yolov7(name: &str) -> Option<Block> {
    Some(match name {
        "Contract" => one(&[K], kernel(2), torch_nn::contract),
        "Expand" => one(&[K], kernel(2), torch_nn::expand),
        "CrossConv" => one(
            &[C2, K, S, G, E, Shortcut],
            Arguments {
                k: [3; 2],
                e: 1.0,
                ..NO_SHORTCUT
            },
            convs::cross_conv,
        ),
        _ => return None,
    })
}

fn yolov7(name: &str) -> Option<Block> {
    const SPPCSPC: &[Parameter] = &[C2, Shortcut, G, E, Pools];
    let grouped = Arguments { g: 32, ..USUAL };
    Some(match name {
        "Conv" => one(UNDILATED, USUAL, convs::conv),
        "DWConv" => one(&[C2, K, S, Act], USUAL, convs::dw_conv),
        "RepConv" => one(UNDILATED, kernel(3), convs::rep_conv_v7),
        "Stem" => block(UNDILATED, USUAL, Body::Filled(convs::stem, convs::conv)),
        "GhostStem" => block(
            UNDILATED,
            USUAL,
            Body::Filled(convs::stem, convs::ghost_conv),
        ),
        "DownC" => inside(one(&[C2, K], kernel(2), convs::down_c)),
        "SPPCSPC" => inside(block(
            SPPCSPC,
            USUAL,
            Body::Filled(pooling::sppcspc, convs::conv),
        )),
        "GhostSPPCSPC" => inside(block(
            SPPCSPC,
            USUAL,
            Body::Filled(pooling::sppcspc, convs::ghost_conv),
        )),
        "Res" => one(RESIDUAL, USUAL, convs::res),
        "ResX" => one(RESIDUAL, grouped, convs::res),
        "RepRes" => one(RESIDUAL, USUAL, convs::rep_res),
        "RepResX" => one(RESIDUAL, grouped, convs::rep_res),
        "Ghost" => one(&[C2, K, S], kernel(3), convs::ghost),
        "ReOrg" => one(&[], USUAL, convs::reorg),
        "MP" => one(&[K], kernel(2), |_, x, a| {
            x.clone().max_pool(Window::tiled(a.k[0]))
        }),
        "SP" => one(&[K, S], kernel(3), |_, x, a| x.clone().max_pool(a.window())),
        "Shortcut" => block(&[Unused], USUAL, Body::Many(torch_nn::shortcut)),
        "nn.Conv2d" => one(&[C2, K, S, P], UNPADDED, torch_nn::conv2d),
        _ => {
            let (unit, form) = name.split_once("CSP")?;
            let form = [("A", Csp::A), ("B", Csp::B), ("C", Csp::C)]
                .into_iter()
                .find(|(name, _)| *name == form)?
                .1;
            let no_shortcut_in_b = |defaults| Arguments {
                shortcut: form != Csp::B,
                ..defaults
            };
            let (forward, e, defaults): (Forward, _, _) = match unit {
                "Bottleneck" => (convs::bottleneck, 1.0, no_shortcut_in_b(NARROWING)),
                "Res" => (convs::res, 0.5, USUAL),
                "ResX" => (convs::res, 1.0, grouped),
                "RepRes" => (convs::rep_res, 0.5, no_shortcut_in_b(USUAL)),
                "RepResX" => (convs::rep_res, 0.5, no_shortcut_in_b(grouped)),
                "Ghost" => (convs::ghost, 0.5, USUAL),
                _ => return None,
            };
            inside(block(RESIDUAL, defaults, Body::Csp(form, forward, e)))
        }
    })
}

fn yolov5_and_ultralytics(name: &str) -> Option<Block> {
    const TRANSPOSED: &[Parameter] = &[C2, K, S, P, Exactly(0)];
    let c3 =
        |pattern, unit: Forward| inside(block(RESIDUAL, NARROWING, Body::Filled(pattern, unit)));
    Some(match name {
        "Conv" => one(DILATED, USUAL, convs::conv),
        "DWConv" => one(&[C2, K, S, D, Act], USUAL, convs::dw_conv),
        "GhostBottleneck" => one(&[C2, K, S], kernel(3), convs::ghost),
        "BottleneckCSP" => inside(one(RESIDUAL, NARROWING, csp::bottleneck_csp)),
        "C3" => c3(csp::c3, convs::bottleneck),
        "C3x" => c3(csp::c3, convs::cross_conv),
        "C3Ghost" => c3(csp::c3, convs::ghost),
        "C3TR" => c3(csp::c3_with, attention::transformer_block),
        "DWConvTranspose2d" => one(TRANSPOSED, UNPADDED, torch_nn::dw_conv_transpose2d),
        "nn.ConvTranspose2d" => one(TRANSPOSED, UNPADDED, torch_nn::conv_transpose2d),
        // Their `parse_model` passes its arguments on as they are, input channels first.
        "nn.Conv2d" => one(&[Unused, FixedC2, K, S, P], UNPADDED, torch_nn::conv2d),
        "CBAM" => one(&[Unused, K], kernel(7), attention::cbam),
        "ChannelAttention" => one(&[Unused], USUAL, attention::channel_attention),
        "SpatialAttention" => one(&[K], kernel(7), attention::spatial_attention),
        _ => return None,
    })
}

fn ultralytics(name: &str) -> Option<Block> {
    let filled = |parameters, defaults, pattern, unit: Forward| {
        block(parameters, defaults, Body::Filled(pattern, unit))
    };
    let doubling = Arguments {
        k: [2; 2],
        s: Some([2; 2]),
        variant: true,
        ..UNPADDED
    };
    Some(match name {
        "Conv2" => one(DILATED, kernel(3), convs::conv2),
        "LightConv" => one(
            &[C2, K, Act],
            USUAL.with(Activation::RELU),
            convs::light_conv,
        ),
        "ConvTranspose" => one(
            &[C2, K, S, P, Variant, Act],
            doubling,
            convs::conv_transpose,
        ),
        "RepConv" => one(
            &[C2, K, S, P, G, D, Act, Variant],
            kernel(3),
            convs::rep_conv,
        ),
        "RepVGGDW" => one(&[Unused], USUAL, convs::rep_vgg_dw),
        "SCDown" => one(&[C2, K, S], USUAL, convs::sc_down),
        "Bottleneck" => one(&[C2, Shortcut, G, K, E], kernel(3), convs::bottleneck),
        "SPPF" => one(
            &[C2, Unused, PoolCount, Shortcut],
            NO_SHORTCUT,
            pooling::sppf,
        ),

        "C1" => inside(one(&[C2], USUAL, csp::c1)),
        "C2" => inside(filled(RESIDUAL, kernel(3), csp::c2, convs::bottleneck)),
        "C2f" => inside(filled(
            RESIDUAL,
            Arguments {
                shortcut: false,
                ..kernel(3)
            },
            csp::c2f,
            convs::bottleneck,
        )),
        "C2fCIB" => inside(one(
            &[C2, Shortcut, Variant, G, E],
            NO_SHORTCUT,
            csp::c2f_cib,
        )),
        "C3k2" => inside(one(&[C2, Variant, E, Attn, G, Shortcut], USUAL, csp::c3k2)),
        "RepC3" => inside(one(&[C2, E], Arguments { e: 1.0, ..USUAL }, csp::rep_c3)),

        "PSA" => one(&[C2, E], USUAL, attention::psa),
        "C2PSA" => inside(filled(&[C2, E], USUAL, csp::c2, attention::psa_block)),
        "C2fPSA" => inside(filled(&[C2, E], USUAL, csp::c2f, attention::psa_block)),
        "A2C2f" => {
            let defaults = Arguments {
                variant: true,
                scale: 2.0,
                ..USUAL
            };
            inside(one(
                &[C2, Variant, Area, Residual, Scale, E, G, Shortcut],
                defaults,
                csp::a2c2f,
            ))
        }
        "AIFI" => Block {
            required: 0,
            ..one(
                &[C3, Heads, Dropout],
                Arguments { c3: 2048, ..USUAL },
                attention::aifi,
            )
        },

        "ELAN1" => one(&[C2, C3, C4], USUAL, gelan::elan1),
        "RepNCSPELAN4" => one(&[C2, C3, C4, N], USUAL, gelan::rep_ncspelan4),
        "AConv" => one(&[C2], USUAL, gelan::a_conv),
        "ADown" => one(&[C2], USUAL, gelan::a_down),
        "SPPELAN" => one(&[C2, C3, Unused], USUAL, pooling::sppelan),
        "CBLinear" => block(&[Sizes, K, S, P, G], USUAL, Body::Split(gelan::cb_linear)),
        "CBFuse" => block(&[Picks], USUAL, Body::Many(gelan::cb_fuse)),

        "HGStem" => one(&[C3, FixedC2], USUAL, backbones::hg_stem),
        "HGBlock" => {
            let defaults = Arguments {
                shortcut: false,
                ..kernel(3)
            };
            inside(one(
                &[C3, FixedC2, K, Variant, Shortcut],
                defaults,
                backbones::hg_block,
            ))
        }
        "ResNetLayer" => one(
            &[Unused, FixedC2, S, Variant, N, E],
            Arguments { e: 4.0, ..USUAL },
            backbones::resnet_layer,
        ),
        "TorchVision" => one(
            &[Unused, Resnet, Unused, Exactly(1), Exactly(2), Exactly(0)],
            USUAL,
            backbones::torchvision,
        ),
        _ => return None,
    })
}

impl Block {
    pub fn named(name: &str, dialect: Dialect) -> Option<Self> {
        let own = match dialect {
            Dialect::Yolov7 => yolov7(name).or_else(|| yolov5_and_yolov7(name)),
            Dialect::Yolov5 if name == "C3SPP" => Some(block(
                &[C2, Pools, Unused, Shortcut, G, E],
                USUAL,
                Body::Filled(csp::c3_with, pooling::spp),
            )),
            Dialect::Yolov5 => yolov5_and_ultralytics(name).or_else(|| yolov5_and_yolov7(name)),
            Dialect::Ultralytics => ultralytics(name).or_else(|| yolov5_and_ultralytics(name)),
        };
        own.or_else(|| everywhere(name))
    }

    pub fn takes_many(&self) -> bool {
        matches!(self.body, Body::Many(_))
    }

    /// `inputs` is not empty.
    pub(super) fn forward(&self, m: Scope, inputs: &[Tensor], a: &Arguments) -> Outputs {
        smallvec![match self.body {
            Body::One(forward) => forward(m, &inputs[0], a),
            Body::Many(forward) => forward(inputs),
            Body::Split(forward) => return forward(m, &inputs[0], a).into(),
            Body::Filled(pattern, unit) => pattern(unit, m, &inputs[0], a),
            Body::Csp(form, unit, e) => csp::csp(form, unit, e, m, &inputs[0], a),
        }]
    }
}
