use cullkit::*;
use ndarray::{Array2, array, s};

#[test]
fn views_may_run_backwards_and_skip() -> Result<()> {
    let input = array![[3f32, 0., 1., 0., 2.], [4., 0., 6., 0., 5.]];
    let (mut values, mut indices) = (Array2::<f32>::zeros((2, 3)), Array2::<i64>::zeros((2, 3)));
    Sort::new(&Context::cpu()?, &SortOptions::new())?.run(
        SortTensors::new()
            .input(input.slice(s![..;-1, ..;-2]))
            .values(values.slice_mut(s![.., ..;-1]))
            .indices(&mut indices),
    )?;
    assert_eq!(values, array![[6., 5., 4.], [3., 2., 1.]]);
    assert_eq!(indices, array![[2, 0, 1], [1, 0, 2]]);
    Ok(())
}

#[test]
fn columns_of_one_array_serve_as_boxes_and_scores() -> Result<()> {
    let rows = array![[0f32, 0., 10., 10., 0.8], [1., 1., 11., 11., 0.9]];
    let (mut kept, mut count) = (array![0i32, 0], ndarray::arr0(0i32));
    let tensors = NmsTensors::new()
        .boxes(rows.slice(s![.., ..4]))
        .scores(rows.column(4));
    Nms::new(&Context::cpu()?, &NmsOptions::new())?
        .run(tensors.indices(&mut kept).counts(&mut count))?;
    assert_eq!((kept, count[()]), (array![1, -1], 1));
    Ok(())
}
