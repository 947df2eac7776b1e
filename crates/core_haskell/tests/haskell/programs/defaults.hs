class Shape a where
  sides :: a -> Int
  name :: a -> String
  name shape
    | sides shape == 3 = "triangle"
    | otherwise = "polygon"

data Triangle = Triangle
data Square = Square

instance Shape Triangle where
  sides _ = 3

instance Shape Square where
  sides _ = 4
  name _ = "square"

-- >>> (name Triangle, name Square)
-- ("triangle","square") :: ([Char], [Char])
-- >>> \a b -> sides a + length (name b)
-- :: (Shape a, Shape b) => a -> b -> Int
