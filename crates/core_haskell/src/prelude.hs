-- The part of the prelude that the language can define for itself.

infixr 9 .
infixr 5 ++
infix  4 /=, <=, >, >=
infixr 3 &&
infixr 2 ||
infixr 0 $

data Maybe a = Nothing | Just a

id x = x
const x _ = x
flip f x y = f y x
(.) f g x = f (g x)
f $ x = f x

otherwise = True
not a = if a then False else True
a && b = if a then b else False
a || b = if a then True else b

m /= n = not (m == n)
m <= n = not (n < m)
m > n = n < m
m >= n = not (m < n)

fst (x, _) = x
snd (_, y) = y

maybe fallback _ Nothing = fallback
maybe _ f (Just x) = f x

head (x : _) = x
tail (_ : xs) = xs

null [] = True
null _ = False

length [] = 0
length (_ : xs) = 1 + length xs

[] ++ ys = ys
(x : xs) ++ ys = x : xs ++ ys

map _ [] = []
map f (x : xs) = f x : map f xs

filter _ [] = []
filter keep (x : xs)
  | keep x = x : filter keep xs
  | otherwise = filter keep xs

foldr _ start [] = start
foldr f start (x : xs) = f x (foldr f start xs)

zip (x : xs) (y : ys) = (x, y) : zip xs ys
zip _ _ = []
