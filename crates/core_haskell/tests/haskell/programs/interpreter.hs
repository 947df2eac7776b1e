class Arithmetic r where
  literal :: Int -> r
  plus :: r -> r -> r

data Term = Literal Int | Plus Term Term

instance Arithmetic Int where { literal = id; plus = (+) }
instance Arithmetic Term where { literal = Literal; plus = Plus }

run term = case term of
  Literal n -> literal n
  Plus a b -> run a `plus` run b

sample = literal 1 `plus` literal 2 `plus` literal (-4)

-- >>> run
-- :: Arithmetic a => Term -> a
-- >>> sample :: Term
-- Plus (Plus (Literal 1) (Literal 2)) (Literal (-4)) :: Term
-- >>> run sample + 0
-- -1 :: Int
