class Semigroup a where
  (<>) :: a -> a -> a

infixr 6 <>

class Semigroup a => Monoid a where
  mempty :: a

data Sum = Sum Int

instance Semigroup Sum where Sum a <> Sum b = Sum (a + b)
instance Monoid Sum where mempty = Sum 0
instance Semigroup [a] where (<>) = (++)
instance Monoid [a] where mempty = []

instance (Semigroup a, Semigroup b) => Semigroup (a, b) where
  (a, b) <> (c, d) = (a <> c, b <> d)

instance (Monoid a, Monoid b) => Monoid (a, b) where
  mempty = (mempty, mempty)

foldMap f = foldr ((<>) . f) mempty

-- >>> foldMap
-- :: Monoid b => (a -> b) -> [a] -> b
-- >>> foldMap (\n -> (Sum n, [n])) [1, 2, 3]
-- (Sum 6,[1,2,3]) :: (Sum, [Int])
-- >>> mempty :: (String, Sum)
-- ("",Sum 0) :: ([Char], Sum)
-- >>> \x -> (x, "") <> mempty
-- :: Monoid a => a -> (a, [Char])
