// Questions about the user's lambdas, so that a wrong one gets an error that names the cause.
#ifndef WORLDGATE_CALLABLE_HPP
#define WORLDGATE_CALLABLE_HPP

#include <type_traits>
#include <utility>

namespace worldgate {
namespace detail {

template <class F, class... Arguments>
auto try_call(int)
    -> decltype(void(std::declval<F&>()(std::declval<Arguments>()...)), std::true_type());
template <class F, class... Arguments>
std::false_type try_call(long);

template <class F, class... Arguments>
using Callable = decltype(try_call<F, Arguments...>(0));

template <class F, class T>
auto try_copy(int)
    -> decltype(void(static_cast<void (F::*)(T) const>(&F::operator())), std::true_type());
template <class F, class T>
auto try_copy(long)
    -> decltype(void(static_cast<void (F::*)(T)>(&F::operator())), std::true_type());
template <class F, class T>
std::is_same<F, void (*)(T)> try_copy(...);

// Whether F's one parameter is a copy of a T, so that what it writes there would be lost.
template <class F, class T>
using TakesCopy = decltype(try_copy<typename std::decay<F>::type, T>(0));

template <class Result, class F, class... Arguments>
std::true_type is_const_member(Result (F::*)(Arguments...) const);
template <class F>
auto try_const_call(int) -> decltype(is_const_member(&F::operator()));
template <class F>
std::false_type try_const_call(long);

// Whether F has just one call operator, which is const.
template <class F>
using HasConstCall = decltype(try_const_call<F>(0));

// For `Call` = F&(Before...): whether F takes each further parameter only as a T&.
template <class Call, class... Ts>
struct TakesReferences : std::true_type {};
template <class F, class... Before, class T, class... After>
struct TakesReferences<F&(Before...), T, After...>
    : std::integral_constant<bool, !Callable<F, Before..., T&&, After&...>::value &&
                                       TakesReferences<F&(Before..., T&), After...>::value> {};

}  // namespace detail
}  // namespace worldgate

#endif
