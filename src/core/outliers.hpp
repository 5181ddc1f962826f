// Keeps one freak amount from spoiling the forecasts of other dates.
//
// Say every day ends near 300, and one gets an invoice of 30,000 ten days late.  The chain ladder
// would conclude that most of a day's figure comes on its tenth day.  So the forecast learns from a
// history in which that step is no larger than the other days' steps at that age.
#pragma once

#include <span>

namespace late_arrival::inline core {

// `steps` has a row for each period, and in it what came at each of `ages` ages.  A step is cut
// down if it is far above those of the periods before it at the same age, and also takes its period
// far above their figures.  Only what had come before a step is used to judge it.
void tame_outliers(std::span<double> steps, int ages);

}  // namespace late_arrival::inline core
