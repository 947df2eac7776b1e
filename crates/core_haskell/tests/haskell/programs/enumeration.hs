class Finite a where
  every :: [a]

data Colour = Red | Green | Blue
data Either a b = Left a | Right b

instance Finite Bool where every = [False, True]
instance Finite Colour where every = [Red, Green, Blue]

instance (Finite a, Finite b) => Finite (Either a b) where
  every = map Left every ++ map Right every

instance (Finite a, Finite b) => Finite (a, b) where
  every = foldr (\a rest -> map ((,) a) every ++ rest) [] every

always holds = null (filter (not . holds) every)

-- >>> every :: [Either Bool Colour]
-- [Left False,Left True,Right Red,Right Green,Right Blue] :: [Either Bool Colour]
-- >>> always
-- :: Finite a => (a -> Bool) -> Bool
-- >>> always (\(a, b) -> a || not a && b)
-- False :: Bool
